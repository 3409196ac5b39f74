# frozen_string_literal: true

module TensorStreamRs
  # Converts to and from either Numo gem, through binary Strings. Numo is loaded only when an array is asked for.
  # @api private
  module NumoArrays
    CLASSES = {
      int8: "Int8", int16: "Int16", int32: "Int32", int64: "Int64",
      uint8: "UInt8", uint16: "UInt16", uint32: "UInt32", uint64: "UInt64",
      float32: "SFloat", float64: "DFloat", boolean: "Bit", string: "RObject"
    }.freeze

    def self.array?(value) = defined?(Numo::NArray) ? value.is_a?(Numo::NArray) : false

    # The extension calls this for any foreign object.
    # @return [Tensor, nil] nil if `value` is not a Numo array
    def self.to_tensor(value)
      return unless array?(value)

      dtype, = CLASSES.find { |_, name| value.is_a?(Numo.const_get(name)) }
      raise TensorStream::ValueError, "a #{value.class} cannot be a tensor" unless dtype
      return Tensor.new(shape: value.shape.empty? ? [0] : value.shape, dtype:) if value.empty?
      return Tensor.new(value.flatten.to_a, shape: value.shape) if dtype == :string

      Tensor.from_binary(bytes(value), shape: value.shape, dtype:)
    end

    def self.from_tensor(tensor)
      load_numo
      tensor = tensor.cast(:float32) if tensor.dtype == :float16
      type = Numo.const_get(CLASSES.fetch(tensor.dtype))
      return type.new(*tensor.shape) if tensor.size.zero?

      case tensor.dtype
      when :string then type.cast(tensor.to_a)
      when :boolean then Numo::UInt8.from_binary(tensor.to_binary, tensor.shape).ne(0)
      else type.from_binary(tensor.to_binary, tensor.shape)
      end
    end

    def self.bytes(array)
      array = Numo::UInt8.cast(array) if array.is_a?(Numo::Bit)
      # Numo aborts the process on the bytes of a view of rank 0.
      array = array.dup if array.ndim.zero?
      (array.byte_swapped? ? array.swap_byte : array).to_binary
    rescue RuntimeError => error
      raise TensorStream::ValueError, "cannot read a #{array.class}: #{error.message}"
    end

    def self.load_numo
      require "numo/narray" unless defined?(Numo::NArray)
    rescue LoadError
      raise TensorStream::ValueError, "Numo arrays need the numo-narray or numo-narray-alt gem"
    end
    private_class_method :bytes, :load_numo
  end
end
