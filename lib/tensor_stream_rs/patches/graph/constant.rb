# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `constant(values, shape:)` nests the values wrongly from rank 3, and ignores the shape at other times.
    # `constant(false)` is taken for a missing value, and holds nil.
    module ConstantValues
      def initialize(data_type, rank, shape, options = {})
        value = options[:value]
        if value.is_a?(Array) && shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && shape != shape_eval(value)
          options = options.merge(value: Repeats.nested(value.flatten, shape) || value)
        elsif false.equal?(value)
          filled = shape.reverse.reduce(TensorStream::Tensor.cast_dtype(false, data_type)) { |item, length| Array.new(length) { item } }
          options = options.merge(value: filled)
        end
        super
        @value = op.options[:value] = false if false.equal?(options[:value])
        @shape = TensorStream::TensorShape.new(op.shape.shape)
        @rank = @shape.rank
      end
    end
  end
end
