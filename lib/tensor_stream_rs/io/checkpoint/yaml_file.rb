# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # A checkpoint in TensorStream's format: a {YamlRecord} for each variable.
    # TensorStream ignores the keys that we add:
    #
    # - `count` is the number of records, which shows a file that is cut short.
    # - `naming` says how the variables are named; see {SavedNames}.
    module YamlFile
      # The lines of one variable's node in a graph file.
      VARIABLE_NODE = /^- :op: variable_v2\n(?: .*\n)+/

      class << self
        # @param types [Hash{String => Symbol}] the variables' declared types
        def write(path, tensors, types)
          records = tensors.to_h { |name, tensor| [name, YamlRecord.write(tensor, types[name])] }
          file = {"count" => records.size, "naming" => SavedNames::VERSION, "variables" => records}
          AtomicFile.write(path, file.to_yaml)
        end

        # @param types [Hash{String => Symbol}] the variables to read, each with its declared type
        # @yieldparam saved [Array<String>] the names in the file
        # @yieldparam marked [Boolean] whether the file says how they are named
        # @yieldreturn [Hash{String => String}] the saved name of each variable to read
        def read(path, types)
          file = parse(path)
          records = file.fetch("variables")
          saved_names = yield(records.keys, file.key?("naming"))
          all_typed = saved_names.values.all? { |saved_name| records[saved_name].key?("dtype") }
          saved_types = all_typed ? {} : types_in_graph_beside(path)

          saved_names.to_h do |name, saved_name|
            [name, tensor(records[saved_name], saved_types[saved_name], types.fetch(name))]
          rescue Zlib::Error, Psych::Exception, ArgumentError, TensorStream::ValueError => error
            raise FormatError, "variable #{name} is damaged: #{error.message}"
          end
        end

        private

        def parse(path)
          file = BoundedYaml.load(File.read(path, encoding: Encoding::UTF_8))
          records = file["variables"] if file.is_a?(Hash)
          raise FormatError, "it is not a checkpoint" unless records.is_a?(Hash)

          has_all = file.fetch("count", records.size) == records.size
          all_whole = records.values.all? { |record| YamlRecord.whole?(record) }
          raise FormatError, "it is cut short or damaged" unless has_all && all_whole

          file
        rescue Psych::Exception, ArgumentError => error
          raise FormatError, "it is not valid YAML: #{error.message}"
        end

        def tensor(record, saved_type, declared)
          saved = YamlRecord.read(record, saved_type || declared)
          return saved if record.key?("dtype") || !Inference::Types.integer?(declared)

          # TensorStream packs the Integers of a variable that it declared float32 as floats.
          HeldValues.exact_cast(saved, declared) || saved
        end

        # TensorStream records types only in the graph, where they may differ from today's: its optimizers' variables
        # are always float32. The graph can be huge, so only the variables' own lines are parsed.
        def types_in_graph_beside(path)
          graph_file = File.join(File.dirname(path), Folder::GRAPH_FILE)
          return {} unless File.file?(graph_file)

          types = File.binread(graph_file).scan(VARIABLE_NODE).to_h do |lines|
            node, = BoundedYaml.load(lines.to_s.dup.force_encoding(Encoding::UTF_8))
            [node.dig(:attrs, :var_name), Inference::Types.canonical(node[:data_type])]
          end
          types.compact
        rescue Psych::Exception, TypeError
          {}
        end
      end
    end
  end
end
