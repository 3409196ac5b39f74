# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # TensorFlow's element types.
    module Types
      # In the order of their codes.
      NAMES = %w[
        INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 QINT16
        QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E4M3FNUZ
        FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4
      ].map { |name| "DT_#{name}" }.freeze

      DTYPES = {
        "DT_FLOAT" => :float32, "DT_DOUBLE" => :float64, "DT_HALF" => :float16, "DT_BOOL" => :boolean,
        "DT_INT8" => :int8, "DT_INT16" => :int16, "DT_INT32" => :int32, "DT_INT64" => :int64,
        "DT_UINT8" => :uint8, "DT_UINT16" => :uint16, "DT_UINT32" => :uint32, "DT_UINT64" => :uint64,
        "DT_STRING" => :string
      }.freeze

      # A reference to a variable has its type's code plus this.
      REFERENCE_OFFSET = 100
      # Our code for TensorStream 1.0.9's DT_FLOAT64: a float64 whose raw bytes are float32.
      LEGACY_FLOAT64 = 99

      # The code of each name in the text format. "UKNOWN" is how TensorStream 1.0.9 writes the types that it lacks.
      CODES = {
        **NAMES.each_with_index.to_h,
        **NAMES.each_with_index.to_h { |name, code| ["#{name}_REF", code + REFERENCE_OFFSET] },
        "DT_FLOAT64" => LEGACY_FLOAT64,
        "UKNOWN" => 0
      }.freeze

      # @return [Symbol, Unknown]
      def self.dtype(code)
        return :float64 if code == LEGACY_FLOAT64

        name = NAMES[code % REFERENCE_OFFSET]
        DTYPES[name] || Unknown.new("the type #{name || code}")
      end

      # @return [String, nil] nil if TensorFlow has no such type
      def self.name_of(dtype)
        DTYPES.key(Inference::Types.canonical(dtype))
      end
    end
  end
end
