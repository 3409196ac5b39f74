# frozen_string_literal: true

require "tensor_stream/utils/freezer"

module TensorStreamRs
  module GraphFiles
    # The freezer searches the graph again for every assignment, which is quadratic, and overwrites its file in place.
    module Freezing
      def convert(session, checkpoint_folder, output_file)
        TensorStream.graph.as_default do |graph|
          TensorStream::YamlLoader.new(graph).load_from_file(File.join(checkpoint_folder, "model.yaml"))
          TensorStream::Train::Saver.new.restore(session, checkpoint_folder)
          nodes = graph.node_keys.map { |name| graph.get_node(name) }
          assignments = nodes.select { |node| node.operation == :assign }
          dropped = Set.new.compare_by_identity.merge(assignments + graph.readers.downstream_of(assignments))
          records = nodes.filter_map { |node| Freezing.record(node) unless dropped.include?(node) }
          AtomicFile.write(output_file, records.to_yaml)
        end
      end

      def self.record(node)
        return node.to_h unless node.operation == :variable_v2

        name = node.options[:var_name]
        value = TensorStream::Evaluator.read_variable(node.graph, name)
        raise TensorStream::ValueError, "#{name} has no value in the checkpoint" if value.nil?

        value = Records.plain(value)
        attrs = {value: value, data_type: node.data_type, shape: TensorStream.shape_eval(value)}
        {op: "const", name: node.name, data_type: node.data_type, inputs: [], attrs: attrs}
      end

      TensorStream::Freezer.prepend(self)
    end
  end
end
