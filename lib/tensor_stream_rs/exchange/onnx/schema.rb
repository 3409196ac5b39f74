# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The ONNX format.
    module Onnx
      # The parts of onnx.proto that we read or write.
      SCHEMA = Protobuf.new(
        Model: {
          1 => [:ir_version, :integer], 2 => [:producer_name, :string], 3 => [:producer_version, :string],
          7 => [:graph, :Graph], 8 => [:opset_import, [:Opset]], 14 => [:metadata_props, [:Entry]],
          25 => [:functions, [:Function]]
        },
        Opset: {1 => [:domain, :string], 2 => [:version, :integer]},
        Entry: {1 => [:key, :string], 2 => [:value, :string]},
        Graph: {
          1 => [:node, [:Node]], 2 => [:name, :string], 5 => [:initializer, [:Tensor]], 11 => [:input, [:ValueInfo]],
          12 => [:output, [:ValueInfo]], 13 => [:value_info, [:ValueInfo]],
          15 => [:sparse_initializer, [:SparseTensor]]
        },
        Function: {
          1 => [:name, :string], 4 => [:input, [:string]], 5 => [:output, [:string]], 7 => [:node, [:Node]],
          9 => [:opset_import, [:Opset]], 10 => [:domain, :string], 11 => [:attribute_proto, [:Attribute]],
          13 => [:overload, :string]
        },
        Node: {
          1 => [:input, [:string]], 2 => [:output, [:string]], 3 => [:name, :string], 4 => [:op_type, :string],
          5 => [:attribute, [:Attribute]], 7 => [:domain, :string], 8 => [:overload, :string]
        },
        Attribute: {
          1 => [:name, :string], 2 => [:f, :float], 3 => [:i, :integer], 4 => [:s, :string], 5 => [:t, :Tensor],
          6 => [:g, :Graph], 7 => [:floats, :floats], 8 => [:ints, :integers], 9 => [:strings, [:string]],
          20 => [:type, :integer], 21 => [:ref_attr_name, :string]
        },
        Tensor: {
          1 => [:dims, :integers], 2 => [:data_type, :integer], 4 => [:float_data, :floats],
          5 => [:int32_data, :integers], 6 => [:string_data, [:string]], 7 => [:int64_data, :integers],
          8 => [:name, :string], 9 => [:raw_data, :blob], 10 => [:double_data, :doubles],
          11 => [:uint64_data, :integers], 13 => [:external_data, [:Entry]], 14 => [:data_location, :integer]
        },
        SparseTensor: {1 => [:values, :Tensor]},
        ValueInfo: {1 => [:name, :string], 2 => [:type, :Type]},
        Type: {1 => [:tensor_type, :TensorType], 4 => [:sequence_type, :SequenceType], 5 => [:map_type, :MapType]},
        SequenceType: {1 => [:elem_type, :Type]},
        MapType: {1 => [:key_type, :integer], 2 => [:value_type, :Type]},
        TensorType: {1 => [:elem_type, :integer], 2 => [:shape, :Shape]},
        Shape: {1 => [:dim, [:Dimension]]},
        Dimension: {1 => [:dim_value, :integer], 2 => [:dim_param, :string]}
      )

      # The element types, in the order of their codes. The Strings are those that the engine lacks.
      TYPES = [
        "undefined", :float32, :uint8, :int8, :uint16, :int16, :int32, :int64, :string, :boolean, :float16, :float64,
        :uint32, :uint64,
        "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
        "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2"
      ].freeze
      BFLOAT16 = TYPES.index("bfloat16")

      # The field that holds an attribute's value, by the code of its type.
      ATTRIBUTE_FIELDS = {1 => :f, 2 => :i, 3 => :s, 4 => :t, 5 => :g, 6 => :floats, 7 => :ints, 8 => :strings}.freeze
      OPSETS = (7..29)

      def self.dtype(code)
        type = TYPES[code] unless code.negative?
        raise Unsupported, "the type #{type || code}" unless type.is_a?(Symbol)

        type
      end
    end
  end
end
