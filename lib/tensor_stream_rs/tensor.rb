# frozen_string_literal: true

module TensorStreamRs
  # Typed, contiguous, row-major data that graphs take and give with no nested Arrays in between.
  # It is a container: arithmetic stays in the graph. Tensors share memory until one is written to,
  # so a change to one never shows in another.
  #
  # @!method dtype
  #   @return [Symbol] the element type, such as `:float32`, `:uint8`, `:boolean` or `:string`
  # @!method shape
  #   @return [Array<Integer>] the length of each axis
  # @!method strides
  #   @return [Array<Integer>] how many stored elements lie between neighbours along each axis
  # @!method to_a
  #   @return [Array, Object] fresh nested Arrays, or the element of a scalar
  # @!method to_binary
  #   @return [String] the elements as little-endian bytes
  class Tensor
    class << self
      # @param bytes [String] little-endian elements in row-major order
      # @param shape [Array<Integer>]
      # @param dtype [Symbol]
      # @return [Tensor]
      def from_binary(bytes, shape:, dtype:)
        Native.tensor_from_binary(Arguments.instance_of(String, bytes), Arguments.shape(shape), Arguments.dtype(dtype))
      end

      # Reads a .npy or IDX file, gzipped or not, or a lone tensor that `torch.save` wrote.
      # @param path [String, Pathname]
      # @return [Tensor]
      # @raise [FormatError] if the file is cut short, inconsistent or not supported
      def load(path)
        Files.reading(path) { |file| Native.read_tensor(file) }
      end
    end

    # @param values [Array, Numo::NArray, Tensor, Object] nested Arrays, a scalar, or a tensor to copy
    # @param dtype [Symbol, nil] by default float32 for Floats or no values, and int32 for Integers that fit it
    # @param shape [Array<Integer>, nil] needed if there are no values, and otherwise reshapes them
    # @yieldparam flat_index [Integer] each position in row-major order; with no block or values, all are zero
    def initialize(values = nil, dtype: nil, shape: nil, &element)
      dtype &&= Arguments.dtype(dtype)
      if values.nil?
        raise TensorStream::ValueError, "a Tensor needs values or a shape:" unless shape

        native_adopt(Native.tensor_of_zeros(Arguments.shape(shape), dtype || :float32))
        fill_by_index(&element) if element
      else
        raise TensorStream::ValueError, "a Tensor takes values or a block, not both" if element

        converted = Native.tensor_from_value(values, dtype)
        native_adopt(shape ? converted.reshape(shape) : converted)
      end
    end

    # @return [Integer] the number of axes
    def rank = shape.size

    # @return [Integer] the number of elements
    def size = shape.reduce(1, :*)

    # @return [Integer] the bytes that the elements take; for strings, their total length
    def bytesize
      return reshape(-1).to_a.sum(&:bytesize) if dtype == :string

      size * native_element_bytes
    end

    # @param index [Array<Integer>] a position along each axis; negative ones count from the end
    # @return [Integer] which stored element that position reads
    def offset(*index) = native_offset(Arguments.integers(index))

    # @overload [](*index)
    #   @param index [Array<Integer>] negative positions count from the end
    #   @return [Object, Tensor] an element, or a Tensor if trailing axes are left out
    # @overload [](rows)
    #   @param rows [Range, Array<Integer>, Tensor, Numo::NArray] a Range may run past the last row
    #   @return [Tensor] a copy of those rows
    def [](*index)
      rows = index.first if index.size == 1
      case rows
      when nil, Integer
        native_part(Arguments.integers(index))
      when Range
        range = Arguments.row_range(rows, shape)
        native_row_range(range.begin, range.end)
      when Enumerator
        native_row_list(Arguments.row_list(rows, shape))
      else
        native_row_list(rows)
      end
    end

    # @overload []=(*index, value)
    #   @param index [Array<Integer>] trailing axes may be left out
    #   @param value [Object] a scalar, or values of the shape that is left
    def []=(*index, value)
      check_frozen
      native_set_part(Arguments.integers(index), value)
    end

    # Replaces the elements, and keeps the shape.
    # @param other [Tensor] of the same type and size
    # @return [self]
    def copy_from(other)
      check_frozen
      native_set_all(Arguments.instance_of(Tensor, other))
      self
    end

    # @return [Numo::NArray] a copy; float16 becomes `SFloat`, booleans `Bit`, and strings `RObject`
    def to_numo = NumoArrays.from_tensor(self)

    # @param sizes [Array<Integer>] as arguments or in one Array; one of them may be -1
    # @return [Tensor]
    def reshape(*sizes)
      native_reshape(Arguments.integers(unwrap_list(sizes)))
    end

    # @param axes [Array<Integer>] for each new axis, the present one that it is; as arguments or in one Array.
    #   By default they are reversed.
    # @return [Tensor] a copy
    def transpose(*axes)
      native_transpose(Arguments.permutation(unwrap_list(axes), rank))
    end

    # Floats are truncated to integers, and integers wrap to their new width.
    # @param dtype [Symbol]
    # @return [Tensor]
    def cast(dtype) = native_cast(Arguments.dtype(dtype))

    # @param dtype [Symbol]
    # @return [Boolean] whether {#cast} would wrap no element
    def fits?(dtype) = native_fits?(Arguments.dtype(dtype))

    # @param shape [Array<Integer>]
    # @return [Tensor] a read-only view that repeats the present elements without copying them
    def broadcast_to(shape) = native_broadcast(Arguments.shape(shape))

    # @return [Boolean] whether `other` is a Tensor of the same type, shape and values; NaN equals nothing
    def ==(other) = other.is_a?(Tensor) && native_equal?(other)

    # @param other [Tensor, Array, Numo::NArray, Object]
    # @param rtol [Numeric] the tolerance, as a share of the larger magnitude
    # @param atol [Numeric] what is added to that
    # @return [Boolean] whether the shapes are equal and the values close; a tensor of integers must match exactly
    def allclose?(other, rtol: 1e-6, atol: 0)
      native_close?(other, Arguments.tolerance(rtol), Arguments.tolerance(atol))
    end

    # Writes a .npy file, atomically.
    # @param path [String, Pathname]
    # @return [self]
    def save(path)
      AtomicFile.replace(path) { |file| Native.write_npy(file, self) }
      self
    end

    # @return [String] aligned rows, shortened when there are many
    def to_s = Printer.new(self).to_s

    # @return [String] the type, the shape and the rows
    def inspect
      fits_one_line = rank < 2 || size.zero?
      separator = fits_one_line ? " " : "\n"
      "#<#{self.class} #{dtype} #{shape}#{separator}#{self}>"
    end

    # For YAML.
    # @api private
    def encode_with(coder)
      type_name, sizes, data = marshal_dump
      coder["dtype"] = type_name
      coder["shape"] = sizes
      coder["data"] = data
    end

    # For YAML.
    # @api private
    def init_with(coder)
      marshal_load([coder["dtype"], coder["shape"], coder["data"]])
    end

    private

    # The `native_` methods are the extension's. `native_adopt` gives this object the contents of another Tensor.
    def initialize_copy(original)
      native_adopt(original.cast(original.dtype))
    end

    def fill_by_index
      elements = Array.new(size) { |index| yield index }
      native_set_all(Native.tensor_from_value(elements, dtype))
    end

    # Lets `reshape(2, 3)` be written `reshape([2, 3])`.
    def unwrap_list(arguments)
      (arguments in [Array]) ? arguments.first : arguments
    end

    # Stored data has this layout, so it must not change.
    def marshal_dump
      data = (dtype == :string) ? reshape(-1).to_a : to_binary
      [dtype.to_s, shape, data]
    end

    def marshal_load(parts)
      dtype, shape, data = parts
      tensor = (dtype == "string") ? Tensor.new(data, dtype:, shape:) : Tensor.from_binary(data, dtype:, shape:)
      native_adopt(tensor)
    end

    def check_frozen
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?
    end
  end
end
