# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Constant folding for the small integer tensors that programs use as shapes and axes.
    #
    # The result may be partial, with nil for what is unknown: `[shape(x)[0], -1]` folds to `[nil, -1]` if the first
    # length of `x` is unknown.
    class Integers
      # These keep folding cheap: how many nodes deep it looks, and the longest list that it folds.
      MAX_DEPTH = 6
      MAX_LENGTH = 32

      ARITHMETIC = %i[add sub mul div max].freeze

      # @param operands [Operands] is asked for every static shape, so that it notices a provisional one
      def initialize(operands)
        @operands = operands
      end

      # @return [Integer, Array, nil] the value, with nil for each part that is unknown
      def of(value, depth = MAX_DEPTH)
        case value
        when Integer
          value
        when Array
          value.map { |item| of(item, depth) } if value.size <= MAX_LENGTH
        when TensorStream::TensorShape, Dimension
          of(Dimension.plain(value), depth)
        when TensorStream::Tensor
          folded = fold(value.op, depth - 1) if depth.positive?
          folded || unknown_vector(value.op)
        end
      end

      private

      def fold(node, depth)
        case node.operation
        when :const then of(node.const_value, depth)
        when :shape then input_dims(node)
        when :rank then input_dims(node)&.size
        when :size then input_dims(node)&.then { |dims| Dims.product(dims) }
        when :identity then of(node.inputs[0], depth)
        when :cast then of(node.inputs[0], depth) if node.data_type == :int64
        when :stack, :expand_dims, :concat, :index, :strided_slice, :range, *ARITHMETIC
          evaluate(node, of(node.inputs, depth)) if %i[int32 int64].include?(node.data_type)
        end
      end

      # Computes `node` from its folded inputs, if enough of them is known.
      def evaluate(node, inputs)
        case [node.operation, inputs]
        in [:stack, Array]
          inputs if vector?(node)
        in [:expand_dims, [item, _]]
          [item] if @operands.dims_of(node) == [1]
        in [:concat, [0 | -1, *parts]]
          parts.flatten(1) if parts.all?(Array) && vector?(node)
        in [:index, [Array => list, Integer => position]]
          list[position] if position.abs <= MAX_LENGTH
        in [:strided_slice, [Array => list, [Integer => start], [Integer => limit], [1] | nil]]
          Dims.stride(list.size, start, limit, 1).map { |position| list[position] }
        in [:range, [Integer => start, Integer => limit, 1]]
          # A limit of 0 is how TensorStream writes `range(n)`.
          (start...limit).to_a if limit != 0 && (limit - start).between?(0, MAX_LENGTH)
        in [operation, [Integer => left, Integer => right]]
          arithmetic(operation, left, right)
        else
          nil
        end
      end

      def arithmetic(operation, left, right)
        case operation
        when :add then left + right
        when :sub then left - right
        when :mul then left * right
        when :div then left / right unless right.zero?
        when :max then [left, right].max
        end
      end

      # A nil for each element, if `node` is a short vector. Used as a shape, that still tells the rank.
      def unknown_vector(node)
        dims = @operands.dims_of(node)
        length = dims.first if dims && dims.size == 1
        Array.new(length) if length && length <= MAX_LENGTH
      end

      def input_dims(node) = @operands.dims_of(node.inputs[0])

      def vector?(node) = @operands.dims_of(node)&.size == 1
    end
  end
end
