# frozen_string_literal: true

require_relative "../protobuf"

module TensorStreamRs
  # TensorFlow's graph format. Both of its users read it through {NodeDef}: {TextImport}, which copies a graph node for
  # node, and the importer of frozen models in exchange/tensorflow/.
  # @api private
  module GraphDef
    # The parts of graph.proto, and of what it imports, that we read.
    # Fields from 1000 on are not TensorFlow's: TensorStream 1.0.9 writes them in its text.
    SCHEMA = Protobuf.new(
      Graph: {1 => [:node, [:Node]], 4 => [:versions, :Versions]},
      Versions: {1 => [:producer, :integer]},
      Node: {1 => [:name, :string], 2 => [:op, :string], 3 => [:input, [:string]], 5 => [:attr, [:Entry]]},
      Entry: {1 => [:key, :string], 2 => [:value, :Attribute]},
      Attribute: {
        1 => [:list, :List], 2 => [:s, :string], 3 => [:i, :integer], 4 => [:f, :float], 5 => [:b, :integer],
        6 => [:type, :integer], 7 => [:shape, :Shape], 8 => [:tensor, :Tensor],
        1000 => [:sym, :string], 1001 => [:dtype, :integer]
      },
      List: {
        2 => [:s, [:string]], 3 => [:i, :integers], 4 => [:f, :floats], 5 => [:b, :integers],
        6 => [:type, :integers], 7 => [:shape, [:Shape]],
        1000 => [:sym, [:string]], 1001 => [:list, [:List]]
      },
      Shape: {2 => [:dim, [:Dimension]], 3 => [:unknown_rank, :integer]},
      Dimension: {1 => [:size, :integer]},
      Tensor: {
        1 => [:dtype, :integer], 2 => [:tensor_shape, :Shape], 4 => [:tensor_content, :blob],
        5 => [:float_val, :floats], 6 => [:double_val, :doubles], 7 => [:int_val, :integers],
        8 => [:string_val, [:string]], 10 => [:int64_val, :integers], 11 => [:bool_val, :integers],
        13 => [:half_val, :integers], 16 => [:uint32_val, :integers], 17 => [:uint64_val, :integers]
      }
    )

    # An attribute that we cannot read. Its description is a noun phrase, such as "the type DT_BFLOAT16".
    Unknown = Struct.new(:description)

    # @return [Hash] a graph's message, from its text
    def self.parse(text)
      Protobuf::TextReader.new(SCHEMA, Types::CODES, text).read
    end

    # Whether a placeholder's empty shape means any shape, as it did before TensorFlow 1.2. Graphs that were frozen
    # then often have no version at all.
    def self.empty_shape_unknown?(graph)
      (graph.dig(:versions, :producer) || 0) <= 21
    end

    # A string field as text if it is valid UTF-8, and otherwise as bytes.
    def self.text(field)
      field.valid_encoding? ? field : field.b
    end
  end
end
