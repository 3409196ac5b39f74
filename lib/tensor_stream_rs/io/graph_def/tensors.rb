# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # Reads a constant, which holds either raw bytes or a list of items.
    module Tensors
      MAX_RANK = 32
      MAX_SIZE = 2**58

      class << self
        # @param exact [Boolean] keep listed numbers as they are written, though their type would round or wrap them.
        #   TensorStream's own graphs hold such numbers, and `:ruby` numerics use them.
        # @return [Tensor, Unknown]
        def read(message, exact: false)
          code = message.fetch(:dtype, 0)
          dtype = Types.dtype(code)
          return dtype if dtype.is_a?(Unknown)

          shape = known_shape(message)
          content = message[:tensor_content]
          return from_list(message, dtype, shape, exact) if content.nil? || content.size.zero? || dtype == :string
          return Native.reinterpret(content, :float32, shape).cast(dtype) if code == Types::LEGACY_FLOAT64

          Native.reinterpret(content, dtype, shape)
        end

        # @param type_name [String] such as "DT_FLOAT"
        # @return [Tensor]
        def from_bytes(type_name, shape, bytes)
          dtype = Types::CODES.fetch(type_name, 0)
          tensor_shape = {dim: shape.map { |size| {size:} }}
          tensor = read({dtype:, tensor_shape:, tensor_content: Protobuf.blob(bytes)})
          raise FormatError, "unknown dtype #{type_name}" if tensor.is_a?(Unknown)

          tensor
        end

        private

        def known_shape(message)
          dims = Attributes.shape(message.fetch(:tensor_shape, {}))
          raise FormatError, "a constant cannot have the shape #{dims.inspect}" unless dims&.all?

          shape = dims.compact
          if shape.size > MAX_RANK || shape.reduce(1, :*) > MAX_SIZE
            raise LimitError, "a constant of shape #{shape} is too large"
          end

          shape
        end

        # The last item is repeated as needed, and no item means zeros.
        def from_list(message, dtype, shape, exact)
          _key, listed = message.find { |key, _| key.end_with?("_val") }
          return Tensor.new(shape: [], dtype:).broadcast_to(shape) if listed.nil? || listed.size.zero?

          size = shape.reduce(1, :*)
          raise FormatError, "a constant of shape #{shape} has #{listed.size} items" if listed.size > size

          items = typed(listed, dtype, exact)
          return items.reshape(shape) if items.size == size

          Repeats.check_file(items.size, shape)
          Repeats.tensor(items, shape)
        end

        def typed(listed, dtype, exact)
          kinds_agree = listed.is_a?(Array) == (dtype == :string)
          raise FormatError, "a constant of #{dtype} lists another kind of item" unless kinds_agree
          return Tensor.new(listed.map { |text| GraphDef.text(text) }, dtype:) if listed.is_a?(Array)
          # float16 is listed as its bits.
          return Native.reinterpret(listed.cast(:uint16), dtype, [listed.size]) if dtype == :float16

          (exact && changed_by_cast?(listed, dtype)) ? listed : listed.cast(dtype)
        end

        def changed_by_cast?(listed, dtype)
          return listed.dtype == :float64 if Inference::Types.float?(dtype)

          # A uint64 arrives as the int64 with its bits.
          Inference::Types.integer?(dtype) && dtype != :uint64 && !listed.fits?(dtype)
        end
      end
    end
  end
end
