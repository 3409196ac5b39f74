# frozen_string_literal: true

module TensorStreamRs
  # The gradient rules, by op name. `TensorStream.gradients` applies them in reverse mode.
  module Gradients
    @rules = {}

    class << self
      # Gives ops a gradient. The block runs in a {Builder}, whose helpers it may call.
      #
      # @param ops [Array<Symbol>]
      # @yieldparam node [TensorStream::Operation] the node being differentiated
      # @yieldparam grad [TensorStream::Operation, Array] the gradient of its result; for an op with several outputs,
      #   an Array with nil for those that have none
      # @yieldparam needed [Array<Boolean>] whether each input's gradient is wanted
      # @yieldreturn [Array<TensorStream::Tensor, nil>] the gradient of each input; trailing nils may be left out
      # @example
      #   TensorStreamRs::Gradients.define(:cube) { |node, grad| [mul(grad, mul(square(node.inputs[0]), 3))] }
      def define(*ops, &rule)
        raise TensorStream::ValueError, "a gradient rule needs a block" unless rule

        register(ops, rule)
      end

      # Like {define}, but a float16 node's gradient is computed in float32. Use it for a rule with several steps of
      # arithmetic, since float16 would round after each one.
      # @api private
      def define_widened(*ops, &rule)
        Traits.define(*ops, widened_gradient: true)
        register(ops, rule)
      end

      # Declares ops that contribute zero: they are piecewise constant, or use only the shapes of their inputs.
      # @param ops [Array<Symbol>]
      def non_differentiable(*ops) = register(ops, :non_differentiable)

      # Declares ops that have no gradient by design, such as assignments. Differentiating through one raises.
      # @param ops [Array<Symbol>]
      def unsupported(*ops) = register(ops, :unsupported)

      # @param op [Symbol]
      # @return [Symbol, nil] `:differentiable`, `:non_differentiable` or `:unsupported`; nil if nothing was declared
      def status(op)
        entry = lookup(op)
        entry.is_a?(Proc) ? :differentiable : entry
      end

      # The block that differentiates `node`. Raises if there is none.
      # @api private
      def rule_for(node)
        rule = lookup(node.operation)
        unless rule.is_a?(Proc)
          raise TensorStream::NotImplementedError, "#{node.operation} has no gradient (at #{node.name}); " \
            "wrap its result in stop_gradient to treat it as a constant"
        end

        HalfRules.applies?(node) ? HalfRules.widened(rule) : rule
      end

      # Registers a rule written for `OpMaker.define_operation`, which TensorStream runs in `MathGradients`.
      # @api private
      def adopt(op, host_rule)
        define(op) do |node, grad|
          result = TensorStream::MathGradients.instance_exec(grad, node, node.inputs, &host_rule)
          result.is_a?(Array) ? result : [result]
        end
      end

      private

      def lookup(op) = @rules[op.to_sym]

      def register(ops, entry)
        ops.each { |op| @rules[op.to_sym] = entry }
        nil
      end
    end
  end
end
