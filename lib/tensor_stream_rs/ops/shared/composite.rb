# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Marks the result of a function that is made of other ops. Only the Rust evaluator has the marker, so the Ruby
    # evaluator refuses the function by name instead of computing it with its own faults.
    # @api private
    module Composite
      # Builds the block's nodes in a scope of their own.
      # @yieldparam check [Arguments]
      def self.build(function, name)
        Errors.check_name(name)
        mark(TensorStream.name_scope(name, function.to_s) { yield Arguments.new(function) }, function, name)
      end

      def self.mark(result, function, name)
        return result.map { |item| item && mark(item, function, name) } if result.is_a?(Array)

        TensorStream._op(:composite, result, function: function.to_s, name: name || function.to_s)
      end

      Inference.define(:composite) { |op| op.dims(0) }
      Gradients.define(:composite) { |_, grad| [grad] }
    end
  end
end
