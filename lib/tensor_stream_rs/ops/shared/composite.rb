# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Builds a function that is made of other ops, and marks its result with a `composite` node.
    #
    # The marker passes its input on. Only the Rust evaluator has it, so the Ruby evaluator refuses the function by name
    # instead of computing it with its own faults.
    # @api private
    module Composite
      # Builds the block's nodes in a name scope of their own, and marks what it returns.
      # @yieldparam check [Arguments]
      def self.build(function, name)
        Errors.check_name(name)
        result = TF.name_scope(name, function.to_s) { yield Arguments.new(function) }
        mark(result, function, name)
      end

      # @param result [TensorStream::Tensor, Array] an Array may be nested, and may hold nils
      def self.mark(result, function, name)
        return result.map { |item| item && mark(item, function, name) } if result.is_a?(Array)

        TF._op(:composite, result, function: function.to_s, name: name || function.to_s)
      end

      Inference.define(:composite) { |op| op.dims(0) }
      Gradients.define(:composite) { |_, grad| [grad] }
    end
  end
end
