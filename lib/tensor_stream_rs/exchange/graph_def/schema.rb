# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # TensorFlow's frozen graphs.
    module GraphDef
      # The parts of graph.proto, and of what it imports, that we read.
      SCHEMA = Protobuf.new(
        Graph: {1 => [:node, [:Node]]},
        Node: {1 => [:name, :string], 2 => [:op, :string], 3 => [:input, [:string]], 5 => [:attr, [:Entry]]},
        Entry: {1 => [:key, :string], 2 => [:value, :Attribute]},
        Attribute: {
          1 => [:list, :List], 2 => [:s, :string], 3 => [:i, :integer], 4 => [:f, :float], 5 => [:b, :integer], 6 => [:type, :integer],
          7 => [:shape, :Shape], 8 => [:tensor, :Tensor]
        },
        List: {2 => [:s, [:string]], 3 => [:i, :integers], 4 => [:f, :floats], 6 => [:type, :integers]},
        Shape: {2 => [:dim, [:Dimension]], 3 => [:unknown_rank, :integer]},
        Dimension: {1 => [:size, :integer]},
        Tensor: {
          1 => [:dtype, :integer], 2 => [:tensor_shape, :Shape], 4 => [:tensor_content, :blob], 5 => [:float_val, :floats],
          6 => [:double_val, :doubles], 7 => [:int_val, :integers], 8 => [:string_val, [:string]], 10 => [:int64_val, :integers],
          11 => [:bool_val, :integers], 13 => [:half_val, :integers], 16 => [:uint32_val, :integers], 17 => [:uint64_val, :integers]
        }
      )

      # By their codes.
      TYPE_NAMES = %w[
        INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 QINT16 QUINT16 UINT16
        COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64
      ].map { |name| "DT_#{name}" }.freeze

      # A reference to a variable has its type's code plus this.
      REFERENCE = 100

      ENUMS = TYPE_NAMES.each_with_index.flat_map { |name, code| [[name, code], ["#{name}_REF", code + REFERENCE]] }.to_h.freeze

      # @return [Symbol, Unsupported]
      def self.dtype(code)
        name = TYPE_NAMES[code % REFERENCE]
        GraphFiles::Attributes::TYPES.dig(name, 0) || Unsupported.new("the type #{name || code}")
      end
    end
  end
end
