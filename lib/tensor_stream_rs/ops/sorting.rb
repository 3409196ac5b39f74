# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Sorting along one axis, on `TensorStream`. It is always stable, and puts NaN last.
    module Sorting
      # The positions that would sort `x`.
      # @param direction [String, Symbol] "ASCENDING" or "DESCENDING"
      # @return [TensorStream::Tensor] int32
      def argsort(x, axis:, direction:, name:)
        check = Arguments.new(:argsort)
        input = check.numeric(x)
        options = Sorting.op_options(check, input, axis, direction)
        _op(:argsort, input, **options, name:)
      end

      Inference.define(:argsort, type: :int32) { |op| op.dims(0) }
      Gradients.non_differentiable :argsort

      # The elements of `x` in order.
      # @param direction [String, Symbol] "ASCENDING" or "DESCENDING"
      # @return [TensorStream::Tensor]
      def sort(x, axis:, direction:, name:)
        Composite.build(:sort, name) do |check|
          input = check.numeric(x)
          options = Sorting.op_options(check, input, axis, direction)
          order = _op(:argsort, input, **options)
          _op(:gather_along, input, order, axis: options[:axis])
        end
      end

      # The options of an `argsort` node.
      # @api private
      def self.op_options(check, input, axis, direction)
        {
          axis: check.axis(axis, input.shape.ndims),
          descending: check.choice(direction, "direction", %w[ASCENDING DESCENDING]) == "DESCENDING"
        }
      end

      # gather_along(x, indices) is NumPy's `take_along_axis`.
      Inference.define :gather_along do |op|
        x = op.dims(0)
        indices = op.dims(1)
        indices if x.zip(indices).all? { |length, other| length == other }
      end

      Gradients.define :gather_along do |node, grad|
        x, indices = node.inputs
        [op(:scatter_along, grad, indices, shape(x), **settings(node))]
      end

      # scatter_along(values, indices, shape) adds the values to zeros of that shape, where `gather_along` would read.
      Inference.define(:scatter_along) { |op| op.value_as_shape(2) }
      Gradients.define :scatter_along do |node, grad|
        indices = node.inputs[1]
        [op(:gather_along, grad, indices, **settings(node))]
      end

      # Outputs: the k largest values along the last axis, and their indices.
      Inference.define :top_k, outputs: true, type: ->(op) { (op.output == 1) ? :int32 : op.type(0) } do |op|
        k = Dims.valid_length(op.value?(1))
        Dims.with(op.dims(0), -1, k)
      end

      # Each value's gradient goes to its row-major position in x: its row's start plus its index.
      Gradients.define :top_k do |node, (values_grad)|
        next [] unless values_grad

        x = node.inputs[0]
        element_count = size(x)
        row_length = max(length(x, -1), 1)
        row_starts = reshape(range(element_count, row_length), [-1, 1])
        indices = reshape(output(node, 1), [size(row_starts), length(values_grad, -1)])
        row_grads = reshape_like(values_grad, indices)
        [scatter_elements(row_grads, add(indices, row_starts), x)]
      end
    end
  end
end
