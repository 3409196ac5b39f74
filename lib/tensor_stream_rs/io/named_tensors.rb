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
      tensors = Files.reading(path) { |file| file.end_with?(".json") ? Shards.read(file, names) : Native.read_tensors(file, names).first }
      missing = names.to_a - tensors.keys
      missing.empty? ? tensors : raise(TensorStream::ValueError, "#{Files.printable(path)} has no tensor named #{missing.first(10).join(", ")}")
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
      when ".safetensors" then NamedTensors.write_safetensors(path, tensors, metadata)
      when ".npz" then metadata.empty? ? NamedTensors.write_npz(path, tensors) : raise(TensorStream::ValueError, "an .npz file has no metadata")
      else raise TensorStream::ValueError, "the name must end in .safetensors or .npz: #{path}"
      end
      nil
    end
  end

  # Checks names and values, then writes them.
  # @api private
  module NamedTensors
    RESERVED = "__metadata__"

    def self.write_npz(path, tensors)
      pairs = pairs(tensors)
      AtomicFile.replace(path) { |temporary| Native.write_npz(temporary, pairs) }
    end

    def self.write_safetensors(path, tensors, metadata = {})
      pairs = pairs(tensors)
      raise TensorStream::ValueError, "safetensors keeps the name #{RESERVED} for itself" if pairs.assoc(RESERVED)

      AtomicFile.replace(path) { |temporary| Native.write_safetensors(temporary, pairs, metadata.to_a) }
    end

    def self.metadata(metadata: {})
      unless metadata.is_a?(Hash) && metadata.values.all?(String)
        raise TensorStream::ValueError, "metadata is a Hash of Strings, not #{metadata.inspect[0, 80]}"
      end

      metadata.to_h { |key, value| [name_from(key), name_from(value)] }
    end

    def self.pairs(tensors)
      raise TensorStream::ValueError, "expected a Hash of names and tensors, not a #{tensors.class}" unless tensors.is_a?(Hash)

      tensors.each_with_object({}) do |(key, value), named|
        name = name_from(key)
        raise TensorStream::ValueError, "two tensors are named #{name}" if named.key?(name)

        named[name] = tensor_from(name, value)
      end.to_a
    end

    def self.name_from(key)
      name = key.to_s if key in String | Symbol
      name = (name.encoding == Encoding::BINARY) ? name.dup.force_encoding(Encoding::UTF_8) : name.encode(Encoding::UTF_8) if name
      name&.valid_encoding? ? name : raise(EncodingError)
    rescue EncodingError
      raise TensorStream::ValueError, "a name must be a Symbol or valid text, not #{key.inspect}"
    end

    def self.tensor_from(name, value)
      tensor = value.is_a?(Tensor) ? value : Tensor.new(value)
      (tensor.dtype == :string) ? raise(TensorStream::ValueError, "a tensor of strings has no binary form") : tensor
    rescue TensorStream::ValueError => error
      raise error.exception("cannot save #{name}: #{error.message}"), cause: nil
    end
    private_class_method :pairs, :tensor_from
  end
end
