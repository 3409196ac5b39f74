# frozen_string_literal: true

require "zlib"

module TensorStreamRs
  module Checkpoint
    # TensorStream's format: for each variable a shape, and its elements deflated and in Base64.
    # TensorStream ignores the keys that we add: `count` shows a file that is cut short, `dtype` what the bytes are,
    # and `naming` how the variables are named.
    module YamlFile
      WIDEST_ELEMENT = 8
      # The shape does not say how long strings are. They may inflate to this, or by this factor if that is more.
      STRING_BYTES = 64 << 20
      STRING_FACTOR = 100

      class << self
        def write(path, tensors)
          variables = tensors.transform_values do |tensor|
            tensor = tensor.cast(packed_type(tensor.dtype))
            bytes = (tensor.dtype == :string) ? tensor.reshape(-1).to_a.to_yaml : tensor.to_binary
            {"shape" => tensor.shape, "dtype" => tensor.dtype.to_s, "data" => [Zlib::Deflate.deflate(bytes, Zlib::BEST_SPEED)].pack("m0")}
          end
          AtomicFile.write(path, {"count" => variables.size, "naming" => SavedNames::VERSION, "variables" => variables}.to_yaml)
        end

        # @param types [Hash{String => Symbol}] the variables to read, each with the type to assume if none is recorded
        # @yieldparam saved [Array<String>] the names in the file
        # @yieldparam marked [Boolean] whether the file says how they are named
        # @yieldreturn [Hash{String => String}] the saved name of each variable to read
        def read(path, types)
          file = contents(path)
          records = file.fetch("variables")
          chosen = yield(records.keys, file.key?("naming"))
          saved_types = (chosen.values.all? { |saved_name| records[saved_name].key?("dtype") }) ? {} : types_in_graph_beside(path)
          chosen.to_h do |name, saved_name|
            [name, tensor(records[saved_name], packed_type(saved_types[saved_name] || types.fetch(name)))]
          rescue Zlib::Error, Psych::Exception, ArgumentError, TensorStream::ValueError => error
            raise FormatError, "variable #{name} is damaged: #{error.message}"
          end
        end

        private

        def packed_type(dtype) = (dtype == :float16) ? :float32 : dtype

        def contents(path)
          file = BoundedYaml.load(File.read(path, encoding: Encoding::UTF_8))
          variables = file["variables"] if file.is_a?(Hash)
          raise FormatError, "it is not a checkpoint" unless variables.is_a?(Hash)

          is_whole = variables.values.all? { |record| record.is_a?(Hash) && record["shape"].is_a?(Array) && record["data"].is_a?(String) }
          raise FormatError, "it is cut short or damaged" unless is_whole && file.fetch("count", variables.size) == variables.size

          file
        rescue Psych::Exception, ArgumentError => error
          raise FormatError, "it is not valid YAML: #{error.message}"
        end

        # TensorStream records types only in the graph, where they may differ from today's: its optimizers' variables
        # are always float32. The graph can be huge, so only the variables' own lines are read.
        def types_in_graph_beside(path)
          graph = File.join(File.dirname(path), "model.yaml")
          return {} unless File.file?(graph)

          File.binread(graph).scan(/^- :op: variable_v2\n(?: .*\n)+/).to_h do |lines|
            node, = BoundedYaml.load(lines.to_s.dup.force_encoding(Encoding::UTF_8))
            [node.dig(:attrs, :var_name), Inference::Types.canonical(node[:data_type])]
          end.compact
        rescue Psych::Exception, TypeError
          {}
        end

        def tensor(record, assumed_type)
          shape, dtype = record.fetch("shape"), record.fetch("dtype", assumed_type)
          unless shape.size <= 32 && shape.all?(Integer) && shape.all?(0...1 << 58)
            raise ArgumentError, "its shape is #{shape.inspect[0, 80]}"
          end

          data = record.fetch("data").delete("\r\n ").unpack1("m0")
          return strings(data, shape) if dtype.to_s == "string"

          bytes = inflate(data, shape.reduce(WIDEST_ELEMENT, :*)) || raise(ArgumentError, "it has more data than its shape #{shape} holds")
          Tensor.from_binary(bytes, shape:, dtype:)
        rescue LimitError => error
          raise bytes ? FormatError.new(error.message) : error
        end

        def strings(data, shape)
          most_bytes = [STRING_BYTES, STRING_FACTOR * data.bytesize].max
          text = inflate(data, most_bytes) || raise(LimitError, "a variable's strings inflate to more than #{most_bytes} bytes")
          # Each string, and at worst a list around it for each axis.
          most_entries = shape.reduce(shape.size + 2) { |count, size| size.zero? ? count : count * size }
          values = BoundedYaml.load(text.force_encoding(Encoding::UTF_8), most_entries:)
          values.is_a?(Array) ? Tensor.new(values, shape:, dtype: :string) : raise(ArgumentError, "its strings are not a list")
        end

        # @return [String, nil] nil as soon as there are more than `most_bytes`
        def inflate(data, most_bytes)
          bytes, stream = "".b, Zlib::Inflate.new
          stream.inflate(data) do |chunk|
            return nil if (bytes << chunk).bytesize > most_bytes
            raise LimitError, "a variable is above the memory limit" if bytes.bytesize > TensorStreamRs.memory_limit
          end
          stream.finished? ? bytes : raise(Zlib::BufError, "its data is cut short")
        ensure
          stream.reset
          stream.close
        end
      end
    end
  end
end
