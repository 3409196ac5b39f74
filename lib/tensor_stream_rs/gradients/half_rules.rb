# frozen_string_literal: true

require_relative "../half_precision"

module TensorStreamRs
  module Gradients
    # Runs a rule on a float32 copy of a float16 node, so that the gradient is rounded once, when backpropagation
    # gives it the input's type. The copy is computed only if the rule reads its value.
    # @api private
    module HalfRules
      # The ops whose rules take more than one step of arithmetic.
      OPS = %i[
        mul div real_div mod floor_mod pow squared_difference square sqrt rsqrt reciprocal exp log1p sin cos tan asin acos atan
        erf tanh sigmoid softplus elu gelu tanh_grad sigmoid_grad rsqrt_grad mean prod cumprod reduce_max reduce_min mat_mul
        layer_norm softmax log_softmax softmax_grad softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2
        sparse_softmax_cross_entropy_with_logits
      ].to_set.freeze

      def self.applies?(node) = OPS.include?(node.operation) && node.inputs.any? { |input| HalfPrecision.half?(input) }

      def self.widened(rule)
        proc do |node, grad, needed|
          # @type self: Builder
          widen = ->(value) { HalfPrecision.half?(value) ? cast(value, :float32) : value }
          copy = op(node.operation, *node.inputs.map(&widen), **settings(node))
          instance_exec(copy, grad.is_a?(Array) ? grad.map(&widen) : widen.call(grad), needed, &rule)
        end
      end
    end
  end
end
