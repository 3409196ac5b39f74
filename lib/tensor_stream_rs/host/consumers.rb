# frozen_string_literal: true

require_relative "../readers"

module TensorStreamRs
  module Host
    # Adding a node walks everything upstream of it, recursively, to record one more consumer. Find them on demand.
    module Consumers
      def initialize(graph, inputs: [], options: {})
        super
        @consumers = @outputs = nil
      end

      # @return [Set<String>] the names of all nodes downstream of this one, oldest first
      def consumers = graph.readers.downstream_of([self]).to_set(&:name)

      # @return [Array<String>] the names of the nodes that read this one, oldest first
      def outputs = graph.readers.of(self).map(&:name)

      private

      def propagate_consumer(_consumer) = nil

      def propagate_outputs = nil

      TensorStream::Operation.prepend(self)

      # Keeps the index with its graph.
      module Index
        def readers = (@readers ||= Readers.new(self))

        def reset
          @readers = nil
          super
        end

        TensorStream::Graph.prepend(self)
      end
    end
  end
end
