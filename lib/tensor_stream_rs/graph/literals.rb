# frozen_string_literal: true

module TensorStreamRs
  # Chooses the type of a Ruby number or Array that is used as a tensor.
  # @api private
  module Literals
    INT32 = (-2**31...2**31)
    RANGES = {
      int8: -2**7...2**7, uint8: 0...2**8, int16: -2**15...2**15, uint16: 0...2**16,
      int32: INT32, uint32: 0...2**32, int64: -2**63...2**63, uint64: 0...2**64
    }.freeze
    NARROW = %i[int8 uint8 int16 uint16].freeze
    # The smallest subnormal, the smallest normal and the largest number.
    MAGNITUDES = {float16: [2.0**-24, 2.0**-14, 65_504.0], float32: [2.0**-149, 2.0**-126, 3.4028235e38]}.freeze

    # The narrowest usual type that holds every number in `value`; nil if it holds anything else, or nothing.
    def self.type(value)
      return (INT32.cover?(value) ? :int32 : :int64) if value.is_a?(Integer)
      return value.is_a?(Dimension) ? type(value.to_int) : float_type if value.is_a?(Numeric)
      return unless value.is_a?(Array)

      items = leaves(value)
      return if items.empty? || !items.all?(Numeric)
      return float_type unless items.all?(Integer)

      items.minmax.all?(INT32) ? :int32 : :int64
    end

    # `value` as the other operand of `tensor`: of the same type, unless that would lose a fraction or high bits.
    # A float keeps the type even beyond its range, but is marked, so that its op is computed in float64.
    # @param exact [Boolean] whether even a whole Float stays a float, as it must in a division
    def self.operand_for(tensor, value, exact: false)
      return value if value.is_a?(TensorStream::Tensor)
      return operand_for(tensor, value.to_int) if value.is_a?(Dimension)
      return native(value, tensor.data_type) if NativeConstant.source?(value)

      wanted, own = tensor.data_type, type(value)
      return TensorStream.convert_to_tensor(value, dtype: wanted) unless own

      items = leaves(value)
      unless Inference::Types.integer?(wanted)
        return mark(TensorStream.convert_to_tensor(value, dtype: wanted), misfit(items, wanted))
      end

      fractional = Inference::Types.float?(own) && (exact || fraction?(items))
      fractional ? TensorStream.convert_to_tensor(value, dtype: own) : whole(value, items.minmax, wanted, tensor.graph.numerics)
    end

    # `value` as the other operand of a sum, difference, product or power. A whole Float would take an integer
    # tensor's type, so `pixels - 128.0` could wrap; beside a type of 8 or 16 bits it is an int32 instead.
    def self.arithmetic_operand_for(tensor, value)
      return operand_for(tensor, value) unless outgrows?(tensor, value)

      whole(value, leaves(value).minmax, :int32, tensor.graph.numerics)
    end

    def self.outgrows?(tensor, value)
      tensor.is_a?(TensorStream::Tensor) && NARROW.include?(tensor.data_type) &&
        Inference::Types.float?(type(value)) && !fraction?(leaves(value))
    end

    # A native value takes its partner's type if that is a float. Otherwise it keeps its own, and the two are promoted.
    def self.native(value, wanted)
      return TensorStream.convert_to_tensor(value, dtype: wanted) if Inference::Types.float?(wanted)

      TensorStream.convert_to_tensor(value)
    end

    def self.fraction?(items) = items.any? { |item| !item.real? || !(item % 1).zero? }

    # Whole numbers beside an integer type. If it cannot hold them, they take a wider one, and so does the result.
    def self.whole(value, extremes, wanted, numerics)
      holder = [Inference::Types.canonical(wanted), :int32, :int64, :uint64].find { |type| extremes.all?(RANGES.fetch(type)) }
      return TensorStream.convert_to_tensor(value, dtype: wanted) if Inference::Types.same?(holder, wanted)

      # With declared widths, no integer type holds both a signed operand and a number beyond int64.
      needs_floats = holder.nil? || (holder == :uint64 && Inference::Types::SIGNED.include?(Inference::Types.canonical(wanted)))
      type = (needs_floats && numerics == :tensorflow) ? :float64 : holder || :int64
      constant = TensorStream.convert_to_tensor(value, dtype: type)
      # A number beyond 64 bits can still be compared.
      mark(constant, ("range" unless holder))
    end

    # What a float type lacks to hold the numbers, if anything.
    def self.misfit(items, type)
      least, normal, largest = MAGNITUDES[Inference::Types.canonical(type)]
      return unless least

      sizes = items.map(&:abs).select { |size| size.finite? && size.positive? && !size.between?(normal, largest) }
      ((sizes.all? { |size| size.between?(least, largest) }) ? "digits" : "range") if sizes.any?
    end

    def self.mark(constant, misfit) = constant.tap { constant.op.options[:misfit] = misfit if misfit }
    private_class_method :native, :fraction?, :whole, :misfit, :mark

    def self.leaves(value)
      value.is_a?(Array) ? value.flatten : [value]
    rescue ArgumentError
      raise TensorStream::ValueError, "an Array that contains itself cannot be a tensor"
    end

    def self.float_type = BuildContext.current.float_type
  end
end
