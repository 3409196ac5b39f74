# frozen_string_literal: true

module TensorStreamRs
  # The save and restore ops of both evaluators. A path that ends in .safetensors has that format, and any other
  # has TensorStream's.
  # @api private
  module Checkpoint
    class << self
      # @param names [Array<String>] the variables to save
      def save(graph, path, names)
        store = Variables.of(graph)
        tensors = names.to_h do |name|
          tensor = store.tensor(name)
          raise TensorStream::ValueError, "cannot save variable #{name}, which is not initialized" unless tensor

          [name, tensor]
        end

        if safetensors?(path)
          SafetensorsFile.write(path, tensors)
        else
          YamlFile.write(path, tensors, declared_types(Variables.declared(graph)))
        end
        nil
      end

      # @param names [Array<String>] the variables to restore
      # @param strict [Boolean] whether each of them must be in the file
      def restore(graph, path, names, strict: true)
        Restoration.new(graph, path, names, strict:).run
        nil
      end

      def run_save(node, path) = save(node.graph, path, saved_by(node))

      # @param values [Array] the op's inputs: the path, and then the variables' names
      def run_restore(node, values)
        path, *names = values
        restore(node.graph, path, names.flatten.reject(&:empty?))
      end

      # The variables that a save op reads.
      def saved_by(node)
        node.inputs.filter_map { |input| variable_name(input) }
      end

      # @return [String, nil] the name of the variable that `tensor` reads, if that is all it does
      def variable_name(tensor)
        read = Bridge::Translation.variable_behind(tensor)
        return unless read

        read.options[:var_name] || read.name
      end

      def declared_types(variables)
        variables.transform_values { |variable| Inference::Types.canonical(variable.data_type) }
      end

      def safetensors?(path) = Files.path(path).end_with?(".safetensors")
    end

    RubyOps.define(:save_ts, :save_v2) { |node, arguments| run_save(node, Fetches.plain(arguments.first)) }
    RubyOps.define(:restore_ts, :restore_v2) { |node, arguments| run_restore(node, Fetches.plain(arguments)) }
  end
end
