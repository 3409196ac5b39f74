# frozen_string_literal: true

module TensorStreamRs
  # Marks a literal that would lose something if it were rounded to its declared type, such as 1e9 as a float16.
  # {Bridge::WideLiterals} then computes the ops that read it in float64.
  # @api private
  module LiteralLoss
    # The mark is an option of the constant's node. Users' YAML graphs store this name and these two values.
    OPTION = :misfit
    # It would overflow, or underflow to 0.
    RANGE = "range"
    # It would be subnormal, and so lose digits.
    PRECISION = "digits"

    Limits = Struct.new(:smallest_subnormal, :smallest_normal, :largest)
    FLOAT_LIMITS = {
      float16: Limits.new(2.0**-24, 2.0**-14, 65_504.0),
      float32: Limits.new(2.0**-149, 2.0**-126, 3.4028235e38)
    }.freeze

    # @return [String, nil] the node's mark
    def self.of(node) = node.options[OPTION]

    def self.mark(constant, loss)
      constant.op.options[OPTION] = loss
    end

    # @return [String, nil] what `numbers` would lose as floats of that type
    def self.in_type(numbers, type)
      limits = FLOAT_LIMITS[Inference::Types.canonical(type)]
      return unless limits

      abnormal = numbers.map(&:abs).select do |size|
        size.finite? && size.positive? && !size.between?(limits.smallest_normal, limits.largest)
      end
      return if abnormal.empty?

      all_subnormal = abnormal.all? { |size| size.between?(limits.smallest_subnormal, limits.largest) }
      all_subnormal ? PRECISION : RANGE
    end
  end
end
