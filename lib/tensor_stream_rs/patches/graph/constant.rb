# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `constant(values, shape:)` nests the values wrongly from rank 3, and ignores the shape at other times.
    # `constant(false)` is taken for a missing value, and holds nil.
    module ConstantValues
      def initialize(data_type, rank, shape, options = {})
        value = options[:value]
        if value.is_a?(Array) && ConstantValues.positive_lengths?(shape) && shape != shape_eval(value)
          nested = Repeats.nested(value.flatten, shape)
          options = options.merge(value: nested || value)
        elsif false.equal?(value)
          options = options.merge(value: ConstantValues.all_false(data_type, shape))
        end

        super

        if false.equal?(options[:value])
          @value = false
          op.options[:value] = false
        end
        @shape = TensorStream::TensorShape.new(op.shape.shape)
        @rank = @shape.rank
      end

      def self.positive_lengths?(shape)
        shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..)
      end

      def self.all_false(data_type, shape)
        element = TensorStream::Tensor.cast_dtype(false, data_type)
        shape.reverse.reduce(element) { |inner, length| Array.new(length) { inner } }
      end
    end
  end
end
