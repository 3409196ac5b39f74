# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `get_tensor_by_name` now finds any variable that is named global_step, which would make `create_global_step` refuse.
    module GlobalStep
      def get_global_step(graph = nil)
        graph ||= TensorStream.get_default_graph
        graph.get_collection(TensorStream::GraphKeys::GLOBAL_STEP)&.first || graph.get_node("global_step:0")
      end
    end
  end
end
