# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Sorting along one axis, on `TensorStream`. It is always stable, and puts NaN last.
    module Sorting
      # The positions that would sort `x`.
      # @param direction [String, Symbol] "ASCENDING" or "DESCENDING"
      # @return [TensorStream::Tensor] int32
      def argsort(x, along = -1, axis: along, direction: "ASCENDING", stable: true, name: nil)
        check = Arguments.new(:argsort)
        input = check.numeric(x)
        _op(:argsort, input, **Sorting.order(check, input, axis, direction), name: name)
      end

      Inference.define(:argsort, type: :int32) { |op| op.dims(0) }
      Gradients.non_differentiable :argsort

      # The elements of `x` in order.
      # @param direction [String, Symbol] "ASCENDING" or "DESCENDING"
      # @return [TensorStream::Tensor]
      def sort(x, along = -1, axis: along, direction: "ASCENDING", name: nil)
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

      TensorStream.extend(self)
    end
  end
end
