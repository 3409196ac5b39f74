# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Writes a checkpoint's graph with its variables as constants, and without its gradients and optimizers.
    module Freezing
      def self.convert(session, checkpoint_folder, output_file)
        checkpoint = Checkpoint::Folder.locate!(checkpoint_folder, nil)
        graph_file = File.join(File.dirname(checkpoint), "model.yaml")
        unless File.exist?(graph_file)
          raise TensorStream::ValueError, "cannot freeze: there is no #{Files.printable(graph_file)}; save with write_meta_graph: true"
        end

        TensorStream.graph.as_default do |graph|
          # Under these numerics a restore rounds nothing.
          graph.numerics = :ruby
          TensorStream::YamlLoader.new(graph).load_from_file(graph_file)
          # The checkpoint may lack the slots, which are dropped. A variable that is kept must have a value.
          TensorStream::Train::Saver.new.restore(session, checkpoint, strict: false)
          write(graph, output_file)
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
        value = Variables.of(node.graph).tensor(name)
        raise TensorStream::ValueError, "cannot freeze: variable #{name} has no value in the checkpoint" unless value

        data_type = constant_type(value, node.data_type)
        {op: "const", name: node.name, data_type:, inputs: [], attrs: {value:, data_type:, shape: value.shape}}
      end

      # A constant is converted to its declared type, so that must be of the value's own kind, and hold it.
      def self.constant_type(value, declared)
        types = [value.dtype, declared]
        return declared if types.all? { |type| Inference::Types.float?(type) }

        are_integers = types.all? { |type| Inference::Types.integer?(type) }
        (are_integers && HeldValues.exact_cast(value, Inference::Types.canonical(declared))) ? declared : value.dtype
      end
      private_class_method :record, :constant_type
    end
  end
end
