# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream looks for the global step with `get_tensor_by_name`, which {GraphNames} makes find variables too. Any
    # variable named global_step would then make `create_global_step` refuse, so this looks only among the nodes.
    module GlobalStep
      def get_global_step(graph = nil)
        graph ||= TensorStream.get_default_graph
        registered = graph.get_collection(TensorStream::GraphKeys::GLOBAL_STEP)&.first
        registered || graph.get_node("global_step:0")
      end
    end
  end
end
