# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's `where`, which picks each element from one of two tensors by a mask.
    # @api private
    module Selection
      Inference.define :where, :select, type: Types::PROMOTED_AFTER_FIRST do |op|
        # With only a mask, it lists the coordinates of the true elements.
        next [nil, op.inputs[0]&.shape&.ndims] unless op.inputs[1]

        values = op.broadcast(1..2, "the values do not broadcast")
        mask = op.dims(0)
        picks_rows = mask.size == 1 && values.size > 1
        next Dims.broadcast(values, mask) unless picks_rows

        row_count = Dims.broadcast(values.first(1), mask).first
        Dims.with(values, 0, row_count)
      end

      Gradients.define :where, :select do |node, grad, needed|
        mask, if_true, if_false = node.inputs
        zeros = zeros_like(grad)
        true_grad = unbroadcast(where(mask, grad, zeros), if_true) if needed[1]
        false_grad = unbroadcast(where(mask, zeros, grad), if_false) if needed[2]
        [nil, true_grad, false_grad]
      end
    end
  end
end
