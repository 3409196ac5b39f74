# frozen_string_literal: true

require_relative "../graph_files/text_import"

module TensorStreamRs
  module Host
    # `Graph.parse_from_string` builds into the default graph instead of its own, reads few types, and knows
    # TensorFlow's ops only where they happen to match TensorStream's.
    module PbtxtImport
      def build(buffer) = GraphFiles::TextImport.new(graph).load(buffer)

      TensorStream::GraphBuilder.prepend(self)
    end
  end
end
