# frozen_string_literal: true

require_relative "../graph_files/yaml_import"

module TensorStreamRs
  module Host
    # `YamlLoader` fails on Ruby 3.1, loses variables' shapes and initial values, and wires a graph to the wrong
    # nodes when some of its names are taken.
    module YamlReading
      def initialize(graph = nil)
        super
        @graph_was_given = !graph.nil?
      end

      def load_from_string(buffer) = GraphFiles::YamlImport.new(@graph).load(buffer, may_move: !@graph_was_given)

      TensorStream::YamlLoader.prepend(self)
    end
  end
end
