# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream builds an op whose operands' shapes cannot match, so the error comes from a later run, or never.
    module ShapeChecks
      def _op(*_arguments)
        result = super
        # Under control dependencies, the result is an identity of the new node.
        node = result.graph.get_dependency_scope ? result.inputs.first : result
        problem = Mismatches.of(node)
        return result unless problem && BuildContext.current.check_shapes

        raise TensorStream::ValueError, NodeErrors.locate(node, problem)
      end
    end
  end
end
