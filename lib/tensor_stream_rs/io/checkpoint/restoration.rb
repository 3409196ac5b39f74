# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # One restore. It reads and checks every value before it stores any, so one that fails changes nothing.
    class Restoration
      MAX_NAMES_SHOWN = 10

      # @param names [Array<String>] the variables to restore
      # @param strict [Boolean] whether each of them must be in the file
      def initialize(graph, path, names, strict:)
        @graph = graph
        @path = Files.path(path)
        @names = names.uniq
        @strict = strict
        @variables = Variables.declared(graph).slice(*names)
      end

      def run
        unknown = @names - @variables.keys
        refuse("the graph has no variable #{name_list(unknown)}") if unknown.any?
        refuse("there is no checkpoint at #{Files.printable(@path)}") unless File.exist?(@path)

        row_counts = RowCounts.new(@graph)
        tensors = read.to_h { |name, saved| [name, fitted(@variables.fetch(name), saved, row_counts)] }
        row_counts.adopt { Variables.of(@graph).replace(tensors) }
      end

      private

      # @return [Hash{String => Tensor}] by the variables' own names
      def read
        Files.reading(@path) do |file|
          if Checkpoint.safetensors?(file)
            SafetensorsFile.read(file) { |saved, marked| match(saved, marked) }
          else
            YamlFile.read(file, Checkpoint.declared_types(@variables)) { |saved, marked| match(saved, marked) }
          end
        end
      end

      # @return [Hash{String => String}] the saved name of each variable that the file holds
      def match(saved, marked)
        matched = SavedNames.match(@graph, @names, saved, marked:)
        missing = @names - matched.keys
        file = Files.printable(@path)

        if matched.empty? && (@names.any? || saved.any?)
          refuse("#{file} matches no variable; it holds #{name_list(saved)}, and the saver has #{name_list(@names)}")
        elsif @strict && missing.any?
          refuse("#{file} has no value for #{name_list(missing)}. For a partial restore, pass strict: false")
        end
        matched
      end

      # The saved tensor, in the type and the shape that `variable` takes.
      def fitted(variable, saved, row_counts)
        tensor = shaped(variable, HeldValues.convert(saved, variable))
        row_counts.note(variable, tensor.shape)
        tensor
      rescue TensorStream::ValueError => error
        message = "cannot restore variable #{variable.name} from #{Files.printable(@path)}: #{error.message}"
        raise error.exception(message), cause: nil
      end

      def shaped(variable, tensor)
        wanted = HeldValues.shape(variable)
        given = tensor.shape
        return tensor if wanted.nil? || Inference::Dims.agree?(wanted, given)
        # Nested Arrays, and so TensorStream's files, lose the axes after an empty one.
        return tensor.reshape(wanted.compact) if given.last == 0 && wanted.all? && wanted.first(given.size) == given
        # An embedding table has a row for each word of the vocabulary that it was trained on.
        return tensor if wanted.size == 2 && Inference::Dims.agree?([nil, wanted.last], given)

        raise TensorStream::ValueError, "its shape is #{wanted}, but the checkpoint's is #{given}"
      end

      def name_list(names)
        return "none" if names.empty?

        shown = names.first(MAX_NAMES_SHOWN)
        shown << "#{names.size - shown.size} more" if names.size > shown.size
        shown.join(", ")
      end

      def refuse(reason)
        raise TensorStream::ValueError, "cannot restore: #{reason}"
      end
    end
  end
end
