# frozen_string_literal: true

module TensorStreamRs
  module Host
    # A shape that rests on what was declared for a placeholder or a variable. A checkpoint may yet contradict it,
    # so it is never baked into the graph.
    class ProvisionalShape < TensorStream::TensorShape
      # Within the block, such shapes are not `known?`.
      def self.hidden
        outer = Thread.current[:tensor_stream_rs_hidden_shapes]
        Thread.current[:tensor_stream_rs_hidden_shapes] = true
        yield
      ensure
        Thread.current[:tensor_stream_rs_hidden_shapes] = outer
      end

      def known? = !Thread.current[:tensor_stream_rs_hidden_shapes] && super
    end
  end
end
