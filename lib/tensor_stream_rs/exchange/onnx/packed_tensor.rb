# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # A file's tensor of a {NarrowType}, with several elements in each byte. It keeps one arrangement of its bytes,
      # so that a weight is held once.
      class PackedTensor
        # `order` is `:file`, or else `:rows` or `:columns`, as {#lines} gives them.
        Arrangement = Struct.new(:bytes, :order)

        # @return [NarrowType]
        attr_reader :type
        attr_reader :shape

        # @param bytes [Tensor] a vector of uint8, as the file has it
        def initialize(bytes, shape, type)
          @arrangement = Arrangement.new(bytes, :file)
          @shape = shape
          @type = type
        end

        def size = shape.reduce(1, :*)

        # @return [Tensor] with a byte for each element
        def unpacked
          rearranged { |levels| levels.cast(type.dtype) + type.range.begin }
        end

        # The rows or the columns of a 4-bit matrix, whose length must be even, as `block_mat_mul` reads them: each
        # element counts from the type's lowest number.
        # @param order [:rows, :columns]
        # @return [Tensor] a matrix of uint8
        def lines(order)
          present = @arrangement
          return present.bytes if present.order == order

          bytes = rearranged { |levels| Bits.pack_nibbles((order == :rows) ? levels : levels.transpose([1, 0])) }
          @arrangement = Arrangement.new(bytes, order)
          bytes
        end

        private

        # @yieldparam levels [Value] the elements, counted from the type's lowest number
        def rearranged
          present = @arrangement
          Eager.compute(present.bytes) do |bytes|
            fields = Bits.unpack(bytes, type.bits)
            case present.order
            when :rows then yield fields
            when :columns then yield fields.transpose([1, 0])
            else yield file_levels(fields)
            end
          end
        end

        # A file's signed elements are in two's complement, and its last byte may have fields to spare.
        def file_levels(fields)
          elements = fields.slice(0, 0, size).reshape(shape)
          elements.map(:bitwise_xor, elements, -type.range.begin)
        end
      end
    end
  end
end
