# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Constant-folds, in part or in full, the small integer tensors that programs use as shapes and axes, such as `[shape(x)[0], -1]`.
    class Integers
      DEEPEST = 6
      LONGEST = 32
      ARITHMETIC = {
        add: ->(a, b) { a + b },
        sub: ->(a, b) { a - b },
        mul: ->(a, b) { a * b },
        div: ->(a, b) { a / b unless b.zero? },
        max: ->(a, b) { [a, b].max }
      }.freeze

      def initialize(operands)
        @operands = operands
      end

      # @return [Integer, Array, nil] the value, with nil for each part that is unknown
      def of(value, depth = DEEPEST)
        case value
        when Integer then value
        when Array then value.map { |item| of(item, depth) } if value.size <= LONGEST
        when TensorStream::TensorShape, Dimension then of(Dimension.plain(value), depth)
        when TensorStream::Tensor then (computed(value.op, depth - 1) if depth.positive?) || blank(value.op)
        end
      end

      private

      def computed(node, depth)
        case node.operation
        when :const then of(node.const_value, depth)
        when :shape then @operands.dims_of(node.inputs[0])
        when :rank then @operands.dims_of(node.inputs[0])&.size
        when :size then @operands.dims_of(node.inputs[0])&.then { |dims| Dims.product(dims) }
        when :identity then of(node.inputs[0], depth)
        when :cast then of(node.inputs[0], depth) if node.data_type == :int64
        when :stack, :expand_dims, :concat, :index, :strided_slice, :range, *ARITHMETIC.keys
          combined(node, of(node.inputs, depth)) if %i[int32 int64].include?(node.data_type)
        end
      end

      def combined(node, inputs)
        case [node.operation, inputs]
        in [:stack, Array] then inputs if @operands.dims_of(node)&.size == 1
        in [:expand_dims, [item, _]] then [item] if @operands.dims_of(node) == [1]
        in [:concat, [0 | -1, *parts]] then parts.flatten(1) if parts.all?(Array) && @operands.dims_of(node)&.size == 1
        in [:index, [Array => list, Integer => position]] then list[position] if position.abs <= LONGEST
        in [:strided_slice, [Array => list, [Integer => first], [Integer => last], [1] | nil]]
          Dims.stride(list.size, first, last, 1).map { |position| list[position] }
        in [:range, [Integer => first, Integer => last, 1]] then (first...last).to_a if last != 0 && (last - first).between?(0, LONGEST)
        in [operation, [Integer => a, Integer => b]] if ARITHMETIC.key?(operation) then ARITHMETIC.fetch(operation).call(a, b)
        else nil
        end
      end

      def blank(node)
        dims = @operands.dims_of(node)
        length = dims.first if dims && dims.size == 1
        Array.new(length) if length && length <= LONGEST
      end
    end
  end
end
