# frozen_string_literal: true

require_relative "../fiber_local"

module TensorStreamRs
  module Host
    # `as_default` leaves its graph as the default when the block raises or breaks out.
    module DefaultGraph
      def as_default
        TensorStream::Graph.get_default_graph # So that there is one to go back to.
        FiberLocal.with(:tensor_stream_current_graph, self) { yield self if block_given? }
        self
      end

      TensorStream::Graph.prepend(self)
    end
  end
end
