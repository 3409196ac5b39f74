# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of matrix products and `bias_add`.
    # @api private
    module Matrices
      def self.product_dims(op)
        left = op.dims(0)
        right = op.dims(1)
        op.refuse("both must have rank 2 or more") if left.size < 2 || right.size < 2

        batch = op.insist("the batches do not broadcast") do
          Dims.broadcast(left.take(left.size - 2), right.take(right.size - 2))
        end
        rows, left_inner = op.options[:transpose_a] ? left.last(2).reverse : left.last(2)
        right_inner, columns = op.options[:transpose_b] ? right.last(2).reverse : right.last(2)
        op.refuse("the inner lengths differ") unless Dims.agree?([left_inner], [right_inner])

        [*batch, rows, columns]
      end

      Inference.define(:mat_mul, type: Types::PROMOTED) { |op| product_dims(op) }
      Gradients.define_widened :mat_mul do |node, grad, needed|
        product = ProductGradients.new(self, node, grad)
        a_grad = product.of_a if needed[0]
        b_grad = product.of_b if needed[1]
        [a_grad, b_grad]
      end

      def self.channel_axis(op) = (op.options[:data_format] == "NCHW") ? 1 : -1

      Inference.define :bias_add do |op|
        dims = op.dims(0)
        channels = dims[channel_axis(op)]
        op.refuse("the bias does not suit the channels") unless Dims.agree?(op.dims?(1), [channels])

        dims
      end

      Gradients.define :bias_add do |node, grad, needed|
        bias_grad = op(:bias_add_grad, grad, **settings(node)) if needed[1]
        [grad, bias_grad]
      end

      # It sums over every axis but the channels.
      Inference.define(:bias_add_grad) { |op| [op.dims?(0)&.at(channel_axis(op))] }
      Gradients.define :bias_add_grad do |node, grad|
        zeros = zeros_like(node.inputs[0])
        [op(:bias_add, zeros, grad, **settings(node))]
      end
    end
  end
end
