# frozen_string_literal: true

require "tensor_stream/utils/freezer"

module TensorStreamRs
  module GraphFiles
    # The freezer keeps gradients and optimizers, whose slots triple a file. It also searches the graph again for every
    # assignment, which is quadratic, and overwrites its file in place.
    module Freezing
      def convert(session, checkpoint_folder, output_file)
        TensorStream.graph.as_default do |graph|
          TensorStream::YamlLoader.new(graph).load_from_file(File.join(checkpoint_folder, "model.yaml"))
          TensorStream::Train::Saver.new.restore(session, checkpoint_folder)
          Freezing.write(graph, output_file)
        end
      end

      def self.write(graph, path)
        nodes = graph.node_keys.map { |name| graph.get_node(name) }
        training = TrainingNodes.new(graph, nodes)
        dropped = training.pinned? ? training.assignments : training.all
        records = nodes.filter_map { |node| record(node) unless dropped.include?(node) }
        return AtomicFile.replace(path) { |temporary| YamlText.write(temporary, records) } unless training.pinned?

        records.each { |record| record[:attrs].transform_values! { |value| value.is_a?(Tensor) ? value.to_a : value } }
        AtomicFile.write(path, records.to_yaml)
      end

      def self.record(node)
        return Records.write(node) unless node.operation == :variable_v2

        name = node.options[:var_name]
        value = Variables.of(node.graph).tensor(name) || raise(TensorStream::ValueError, "#{name} has no value in the checkpoint")
        {op: "const", name: node.name, data_type: node.data_type, inputs: [], attrs: {value:, data_type: node.data_type, shape: value.shape}}
      end
      private_class_method :record

      TensorStream::Freezer.prepend(self)
    end
  end
end
