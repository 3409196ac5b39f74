# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `constant(false)` is taken for a missing value, and holds nil.
    module FalseConstants
      def initialize(data_type, rank, shape, options = {})
        return super unless false.equal?(options[:value])

        value = shape.reverse.reduce(TensorStream::Tensor.cast_dtype(false, data_type)) { |item, length| Array.new(length) { item } }
        super(data_type, rank, shape, options.merge(value: value))
        @value = op.options[:value] = false unless value
      end

      TensorStream::Constant.prepend(self)
    end
  end
end
