# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Kinds of graph operations, for code that follows a value through a user's own ops.
    # @api private
    module Operations
      # TensorStream's elementwise ops that have shape rules of their own.
      OTHER_ELEMENTWISE = %i[
        abs acos asin atan bias_add cast ceil cos exp floor log log1p neg negate reciprocal relu6 round rsqrt sigmoid
        sign sin sqrt square tan tanh where
      ].freeze

      # Each element of the result comes from the elements at the same position, after broadcasting.
      ELEMENTWISE = (TensorStreamRs.elementwise_ops + OTHER_ELEMENTWISE).to_set.freeze

      # The result is the first input.
      IDENTITIES = %i[check_numerics composite ensure_shape identity print stop_gradient].to_set.freeze

      # The result has the first input's elements, in their order.
      RESHAPES = %i[expand_dims reshape squeeze].to_set.freeze

      # The result has some of the first input's elements.
      SELECTIONS = %i[gather index slice strided_slice].to_set.freeze

      # The result does not depend on the input's elements.
      SHAPE_READERS = %i[ones_like rank shape size zeros_like].to_set.freeze

      # The nodes that `node` reads.
      def self.inputs(node) = node.inputs.flatten.compact.map(&:op)

      # The nodes that the block leads to from `starts`, and those themselves.
      # It does not recurse, as a graph may be deep.
      def self.reach(starts)
        reached = Set.new.compare_by_identity
        pending = starts.dup
        while (node = pending.pop)
          pending.concat(yield(node)) if reached.add?(node)
        end
        reached
      end
    end
  end
end
