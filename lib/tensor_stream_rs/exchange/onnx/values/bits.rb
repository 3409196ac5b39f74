# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Unsigned fields that share bytes along the last axis of a uint8 {Value}, lowest bits first.
      module Bits
        extend Building

        # @return [Value] uint8, with an element for each field
        def self.unpack(bytes, bits)
          return bytes if bits == 8

          fields = (0...8).step(bits).map do |shift|
            map(:bitwise_and, map(:right_shift, bytes, shift), (1 << bits) - 1)
          end
          op(:stack, *fields, axis: bytes.rank).reshape([*bytes.sizes[...-1], bytes.size(-1) * fields.size])
        end

        # The inverse of {.unpack} for 4 bits.
        def self.pack_nibbles(fields)
          low = fields.slice(-1, 0, Value::BEYOND_END, 2)
          high = fields.slice(-1, 1, Value::BEYOND_END, 2)
          low + high * 16
        end
      end
    end
  end
end
