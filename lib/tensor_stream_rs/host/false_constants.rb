# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `constant(false)` is taken for a missing value, and holds nil.
    module FalseConstants
      def initialize(data_type, rank, shape, options = {})
        if false.equal?(options[:value])
          value = shape.reverse.reduce(TensorStream::Tensor.cast_dtype(false, data_type)) { |item, length| Array.new(length) { item } }
          options = options.merge(value: value)
        end
        super
        @value = op.options[:value] = false if false.equal?(options[:value])
      end

      TensorStream::Constant.prepend(self)
    end
  end
end
