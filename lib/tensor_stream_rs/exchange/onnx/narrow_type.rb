# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # An integer type of fewer than 8 bits. The engine has none, so its values are held in `dtype`.
      NarrowType = Struct.new(:dtype, :bits, :range)

      NARROW_TYPES = {
        "int4" => NarrowType.new(:int8, 4, -8..7).freeze,
        "uint4" => NarrowType.new(:uint8, 4, 0..15).freeze,
        "int2" => NarrowType.new(:int8, 2, -2..1).freeze,
        "uint2" => NarrowType.new(:uint8, 2, 0..3).freeze
      }.freeze

      # @return [NarrowType, nil]
      def self.narrow_type(code)
        type = TYPES[code] unless code.negative?
        NARROW_TYPES[type] if type.is_a?(String)
      end

      # The type in which the engine holds one of a file's types. bfloat16 is computed as float32.
      def self.held_dtype(code)
        return :float32 if code == BFLOAT16

        narrow_type(code)&.dtype || dtype(code)
      end
    end
  end
end
