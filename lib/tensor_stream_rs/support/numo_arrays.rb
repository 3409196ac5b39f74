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

    def self.array?(value)
      return false unless defined?(Numo::NArray)

      value.is_a?(Numo::NArray)
    end

    # The extension calls this for any object that it cannot convert itself.
    # @return [Tensor, nil] nil if `value` is not a Numo array
    def self.to_tensor(value)
      return unless array?(value)

      dtype = CLASSES.keys.find { |type| value.is_a?(numo_class(type)) }
      raise TensorStream::ValueError, "a #{value.class} cannot be a tensor" unless dtype

      shape = value.shape
      if value.empty?
        # Numo gives some empty arrays the shape [], which would be a scalar's.
        Tensor.new(shape: shape.empty? ? [0] : shape, dtype:)
      elsif dtype == :string
        Tensor.new(value.flatten.to_a, shape:)
      else
        Tensor.from_binary(bytes(value), shape:, dtype:)
      end
    end

    def self.from_tensor(tensor)
      load_numo
      tensor = tensor.cast(:float32) if tensor.dtype == :float16 # Numo has no float16.
      array_class = numo_class(tensor.dtype)
      return array_class.new(*tensor.shape) if tensor.size.zero?

      case tensor.dtype
      when :string then array_class.cast(tensor.to_a)
      when :boolean then Numo::UInt8.from_binary(tensor.to_binary, tensor.shape).ne(0)
      else array_class.from_binary(tensor.to_binary, tensor.shape)
      end
    end

    def self.numo_class(dtype) = Numo.const_get(CLASSES.fetch(dtype))

    def self.bytes(array)
      # Numo packs eight booleans into a byte, and a Tensor has one in each.
      array = Numo::UInt8.cast(array) if array.is_a?(Numo::Bit)
      # Numo aborts the process on the bytes of a view of rank 0.
      array = array.dup if array.ndim.zero?
      array = array.swap_byte if array.byte_swapped?
      array.to_binary
    rescue RuntimeError => error
      raise TensorStream::ValueError, "cannot read a #{array.class}: #{error.message}"
    end

    def self.load_numo
      require "numo/narray" unless defined?(Numo::NArray)
    rescue LoadError
      raise TensorStream::ValueError, "Numo arrays need the numo-narray or numo-narray-alt gem"
    end
    private_class_method :numo_class, :bytes, :load_numo
  end
end
