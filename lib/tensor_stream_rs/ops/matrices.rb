# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's matrix product and bias.
    # @api private
    module Matrices
      Inference.define :mat_mul, type: Inference::Types::PROMOTED do |op|
        left = op.dims(0)
        right = op.dims(1)
        op.refuse("both must have rank 2 or more") if left.size < 2 || right.size < 2

        batch = op.insist("the batches do not broadcast") do
          Inference::Dims.broadcast(left.take(left.size - 2), right.take(right.size - 2))
        end
        rows, left_inner = op.options[:transpose_a] ? left.last(2).reverse : left.last(2)
        right_inner, columns = op.options[:transpose_b] ? right.last(2).reverse : right.last(2)
        op.refuse("the inner lengths differ") unless Inference::Dims.agree?([left_inner], [right_inner])

        [*batch, rows, columns]
      end

      Gradients.define_widened :mat_mul do |node, grad, needed|
        a, b = node.inputs
        flip_a, flip_b = node.options.values_at(:transpose_a, :transpose_b).map { |flag| flag || false }
        product = ->(left, right, flip_left, flip_right) { op(:mat_mul, left, right, transpose_a: flip_left, transpose_b: flip_right) }
        of_a = -> { flip_a ? product.call(b, grad, flip_b, true) : product.call(grad, b, false, !flip_b) }
        of_b = ->(left, upstream) { flip_b ? product.call(upstream, left, true, flip_a) : product.call(left, upstream, !flip_a, false) }
        plain_a, plain_b = [a, b].map { |matrix| matrix.shape.ndims.eql?(2) }
        each_needed(needed.first(2)) do |position|
          if position.zero?
            plain_b ? of_a.call : unbroadcast(of_a.call, a)
          elsif plain_a
            of_b.call(a, grad)
          elsif plain_b && !flip_a
            # One tall product, rather than one for each matrix of the batch and then their sum.
            rows = op(:prod, op(:strided_slice, shape(a), [0], reshape(sub(rank(a), 1), [1]), [1]), [0])
            reshape_like(of_b.call(reshape(a, [rows, length(a, -1)]), reshape(grad, [rows, length(grad, -1)])), b)
          else
            unbroadcast(of_b.call(a, grad), b)
          end
        end
      end

      channel_axis = ->(op) { (op.options[:data_format] == "NCHW") ? 1 : -1 }
      Inference.define :bias_add do |op|
        dims = op.dims(0)
        channels = dims[channel_axis.call(op)]
        op.refuse("the bias does not suit the channels") unless Inference::Dims.agree?(op.dims?(1), [channels])
        dims
      end
      Inference.define(:bias_add_grad) { |op| [op.dims?(0)&.at(channel_axis.call(op))] }
      Gradients.define(:bias_add) { |node, grad, needed| [grad, (op(:bias_add_grad, grad, **settings(node)) if needed[1])] }
      Gradients.define(:bias_add_grad) { |node, grad| [op(:bias_add, zeros_like(node.inputs[0]), grad, **settings(node))] }
    end
  end
end
