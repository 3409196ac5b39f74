# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Runs a rule on a float32 copy of a float16 node, so that the gradient is rounded once, when backpropagation
    # gives it the input's type. The copy is computed only if the rule reads its value.
    # @api private
    module HalfRules
      def self.applies?(node) = Traits[node.operation].widened_gradient && node.inputs.any? { |input| HalfPrecision.half?(input) }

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
