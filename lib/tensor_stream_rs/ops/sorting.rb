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
        _op(:argsort, input, **Sorting.order(check, input, axis, direction), name: name)
      end

      Inference.define(:argsort, type: :int32) { |op| op.dims(0) }
      Gradients.non_differentiable :argsort

      # The elements of `x` in order.
      # @param direction [String, Symbol] "ASCENDING" or "DESCENDING"
      # @return [TensorStream::Tensor]
      def sort(x, axis:, direction:, name:)
        Composite.build(:sort, name) do |check|
          input = check.numeric(x)
          order = Sorting.order(check, input, axis, direction)
          _op(:gather_along, input, _op(:argsort, input, **order), axis: order[:axis])
        end
      end

      Inference.define(:gather_along) { |op| op.dims(1) if op.dims(0).zip(op.dims(1)).all? { |own, picked| own == picked } }
      Gradients.define :gather_along do |node, grad|
        [op(:scatter_along, grad, node.inputs[1], shape(node.inputs[0]), **settings(node))]
      end

      Inference.define(:scatter_along) { |op| op.shape(2) }
      Gradients.define(:scatter_along) { |node, grad| [op(:gather_along, grad, node.inputs[1], **settings(node))] }

      # @api private
      def self.order(check, input, axis, direction)
        {
          axis: check.axis(axis, input.shape.ndims),
          descending: check.choice(direction, "direction", %w[ASCENDING DESCENDING]) == "DESCENDING"
        }
      end

      Inference.define :top_k, outputs: true, type: ->(op) { (op.output == 1) ? :int32 : op.type(0) } do |op|
        Inference::Dims.with(op.dims(0), -1, Inference::Dims.from([op.value?(1)])&.first)
      end
      Gradients.define :top_k do |node, (grad)|
        next [] unless grad

        x = node.inputs[0]
        row_starts = reshape(range(size(x), max(length(x, -1), 1)), [-1, 1])
        columns = reshape(output(node, 1), [size(row_starts), length(grad, -1)])
        [scatter_elements(reshape_like(grad, columns), add(columns, row_starts), x)]
      end
    end
  end
end
