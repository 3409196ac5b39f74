# frozen_string_literal: true

require_relative "../inference"

module TensorStreamRs
  module Host
    # The Ruby evaluator asserts that a result has its static shape. That cannot hold for an empty tensor, whose
    # nested Arrays lose their inner lengths, nor after a checkpoint changes a variable's shape.
    module ShapeAssertion
      def invoke(node, context)
        result = super
        shape = node.shape
        if shape&.known? && (shape.is_a?(Inference::ProvisionalShape) || shape.shape.include?(0)) && shape_eval(result) != shape.shape
          # Not through the setter: nothing about the computation has changed.
          node.instance_variable_set(:@shape, TensorStream::TensorShape.new(nil))
        end
        result
      end

      TensorStream::Evaluator::RubyEvaluator.prepend(self)
    end
  end
end
