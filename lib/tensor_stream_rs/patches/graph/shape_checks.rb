# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream builds an op whose operands' shapes cannot match, so the error comes from a later run, or never.
    module ShapeChecks
      def _op(*_arguments)
        result = super
        node = result.graph.get_dependency_scope ? result.inputs.first : result
        problem = Inference::Contradictions.of(node)
        problem ? raise(TensorStream::ValueError, NodeErrors.locate(node, problem)) : result
      end
    end
  end
end
