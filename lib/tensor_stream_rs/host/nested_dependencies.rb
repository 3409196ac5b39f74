# frozen_string_literal: true

module TensorStreamRs
  module Host
    # An inner `control_dependencies` block drops those of the blocks around it. As in TensorFlow, only nil does that.
    module NestedDependencies
      def control_dependencies(inputs = [], &)
        super(inputs && [get_dependency_scope, inputs].flatten.compact, &)
      end

      TensorStream::Graph.prepend(self)
    end
  end
end
