# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Writes a checkpoint's graph with its variables as constants, and without its gradients and optimizers.
    module Freezing
      class << self
        def convert(session, checkpoint_folder, output_file)
          checkpoint = Checkpoint::Folder.locate!(checkpoint_folder, nil)
          graph_file = graph_file_beside(checkpoint)

          TensorStream.graph.as_default do |graph|
            # Under these numerics a restore rounds nothing.
            graph.numerics = :ruby
            TensorStream::YamlLoader.new(graph).load_from_file(graph_file)
            # The checkpoint may lack the optimizer's slots, which are dropped anyway.
            TensorStream::Train::Saver.new.restore(session, checkpoint, strict: false)
            write(graph, output_file)
          end
        end

        private

        def graph_file_beside(checkpoint)
          path = File.join(File.dirname(checkpoint), Checkpoint::Folder::GRAPH_FILE)
          return path if File.exist?(path)

          raise TensorStream::ValueError,
            "cannot freeze: there is no #{Files.printable(path)}; save with write_meta_graph: true"
        end

        def write(graph, path)
          nodes = graph.node_keys.map { |name| graph.get_node(name) }
          training = TrainingNodes.new(graph, nodes)
          return write_as_tensor_stream(records(nodes, training.assignments), path) if training.pinned_by_suite?

          kept = records(nodes, training.all)
          AtomicFile.replace(path) { |temporary| YamlText.write(temporary, kept) }
        end

        # Through Psych, so that the text is the same as TensorStream's.
        def write_as_tensor_stream(records, path)
          records.each do |record|
            record[:attrs].transform_values! { |value| value.is_a?(Tensor) ? value.to_a : value }
          end
          AtomicFile.write(path, records.to_yaml)
        end

        def records(nodes, dropped)
          kept = nodes.reject { |node| dropped.include?(node) }
          kept.map { |node| (node.operation == :variable_v2) ? constant_record(node) : Records.write(node) }
        end

        def constant_record(node)
          name = node.options[:var_name]
          value = Variables.of(node.graph).tensor(name)
          raise TensorStream::ValueError, "cannot freeze: variable #{name} has no value in the checkpoint" unless value

          data_type = holds?(node.data_type, value) ? node.data_type : value.dtype
          {op: "const", name: node.name, data_type:, inputs: [], attrs: {value:, data_type:, shape: value.shape}}
        end

        # Whether a constant that is declared as `type` would keep `value` as it is.
        # Floats are never rounded on loading.
        def holds?(type, value)
          types = [type, value.dtype]
          return true if types.all? { |name| Inference::Types.float?(name) }
          return false unless types.all? { |name| Inference::Types.integer?(name) }

          !HeldValues.exact_cast(value, Inference::Types.canonical(type)).nil?
        end
      end
    end
  end
end
