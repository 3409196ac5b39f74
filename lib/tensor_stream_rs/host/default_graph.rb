# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `as_default` leaves its graph as the default when the block raises or breaks out.
    module DefaultGraph
      def as_default
        outer = TensorStream::Graph.get_default_graph
        Thread.current[:tensor_stream_current_graph] = self
        yield self if block_given?
        self
      ensure
        Thread.current[:tensor_stream_current_graph] = outer
      end

      TensorStream::Graph.prepend(self)
    end
  end
end
