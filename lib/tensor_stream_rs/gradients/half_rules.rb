# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Computes the gradient of a float16 node in float32, for the rules made by `Gradients.define_widened`.
    #
    # The rule runs on a float32 copy of the node, so the gradient is rounded only once, when backpropagation casts it
    # to the input's type. The copy is computed only if the rule reads its value.
    # @api private
    module HalfRules
      def self.applies?(node)
        Traits[node.operation].widened_gradient && node.inputs.any? { |input| HalfPrecision.half?(input) }
      end

      # A rule that casts the node's inputs and its gradient to float32, and then runs `rule`.
      def self.widened(rule)
        proc do |node, grad, needed|
          # @type self: Builder
          widen = ->(value) { HalfPrecision.half?(value) ? cast(value, :float32) : value }
          wide_inputs = node.inputs.map(&widen)
          wide_node = op(node.operation, *wide_inputs, **settings(node))
          wide_grad = grad.is_a?(Array) ? grad.map(&widen) : widen.call(grad)
          instance_exec(wide_node, wide_grad, needed, &rule)
        end
      end
    end
  end
end
