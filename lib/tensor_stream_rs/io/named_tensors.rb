# frozen_string_literal: true

module TensorStreamRs
  class << self
    # Reads a .safetensors or .npz file, or a state dict that `torch.save` wrote, told apart by content. The path of a
    # sharded model's .index.json reads all its shards. bfloat16 becomes float32.
    # @param path [String, Pathname]
    # @param only [Array<String, Symbol>, String, Symbol, nil] the tensors to read; the others may be of any type
    # @return [Hash{String => Tensor}]
    # @raise [FormatError] if the file is cut short, inconsistent or not supported
    def load_tensors(path, only: nil)
      names = Array(only).map { |name| NamedTensors.name_from(name) } unless only.nil?
      tensors = Files.reading(path) do |file|
        file.end_with?(".json") ? Shards.read(file, names) : NamedTensors.read(file, names)
      end
      missing = names.to_a - tensors.keys
      return tensors if missing.empty?

      raise TensorStream::ValueError, "#{Files.printable(path)} has no tensor named #{missing.first(10).join(", ")}"
    end

    # Writes a .safetensors or .npz file, as its name says, atomically.
    # @param path [String, Pathname]
    # @param tensors [Hash{String, Symbol => Tensor, Array, Numo::NArray, Numeric}]
    # @param options [Hash] positional, so that the tensors need no braces when there are no options
    # @option options [Hash{String, Symbol => String}] :metadata kept in the header of a .safetensors file
    # @return [void]
    def save_tensors(path, tensors, options = {})
      metadata = NamedTensors.metadata(**options)
      case File.extname(Files.path(path)).downcase
      when ".safetensors"
        NamedTensors.write_safetensors(path, tensors, metadata)
      when ".npz"
        raise TensorStream::ValueError, "an .npz file has no metadata" unless metadata.empty?

        NamedTensors.write_npz(path, tensors)
      else
        raise TensorStream::ValueError, "the name must end in .safetensors or .npz: #{path}"
      end
      nil
    end
  end

  # Files of tensors by name. The engine reads and writes the bytes, and this checks what a user gave.
  # @api private
  module NamedTensors
    RESERVED_NAME = "__metadata__"

    class << self
      # @param names [Array<String>, nil] nil for all. One that the file lacks is left out.
      def read(file, names)
        tensors, _metadata = Native.read_tensors(file, names)
        tensors
      end

      def write_npz(path, tensors)
        named = checked(tensors)
        AtomicFile.replace(path) { |temporary| Native.write_npz(temporary, named.to_a) }
      end

      def write_safetensors(path, tensors, metadata = {})
        named = checked(tensors)
        if named.key?(RESERVED_NAME)
          raise TensorStream::ValueError, "safetensors keeps the name #{RESERVED_NAME} for itself"
        end

        AtomicFile.replace(path) { |temporary| Native.write_safetensors(temporary, named.to_a, metadata.to_a) }
      end

      # @return [Hash{String => String}] in UTF-8
      def metadata(metadata: {})
        unless metadata.is_a?(Hash) && metadata.values.all?(String)
          raise TensorStream::ValueError, "metadata is a Hash of Strings, not #{metadata.inspect[0, 80]}"
        end

        metadata.to_h { |key, value| [name_from(key), name_from(value)] }
      end

      # @return [String] in UTF-8
      def name_from(key)
        name = Utf8.try_from(key.to_s) if key in String | Symbol
        name or raise TensorStream::ValueError, "a name must be a Symbol or valid text, not #{key.inspect}"
      end

      private

      # @return [Hash{String => Tensor}]
      def checked(tensors)
        unless tensors.is_a?(Hash)
          raise TensorStream::ValueError, "expected a Hash of names and tensors, not #{Errors.kind_of(tensors)}"
        end

        tensors.each_with_object({}) do |(key, value), named|
          name = name_from(key)
          raise TensorStream::ValueError, "two tensors are named #{name}" if named.key?(name)

          named[name] = tensor_from(name, value)
        end
      end

      def tensor_from(name, value)
        tensor = value.is_a?(Tensor) ? value : Tensor.new(value)
        raise TensorStream::ValueError, "a tensor of strings has no binary form" if tensor.dtype == :string

        tensor
      rescue TensorStream::ValueError => error
        raise error.exception("cannot save #{name}: #{error.message}"), cause: nil
      end
    end
  end
end
