# frozen_string_literal: true

module TensorStreamRs
  # A protocol buffer schema, which reads and writes its messages as Hashes with Symbol keys.
  # An absent field has no key.
  #
  #   Protobuf.new(Graph: {1 => [:node, [:Node]]}, Node: {1 => [:name, :string]})
  #
  # Each field is `number => [key, kind]`, with the kind in an Array if the field is repeated. A kind is one of:
  # - the name of a message
  # - `:integer`, `:float` or `:string`; `:double`, which is only written
  # - `:blob`: bytes, which are read as a {Tensor} of uint8
  # - `:integers`, `:floats` or `:doubles`: repeated numbers, which are read as a {Tensor} and written from an Array
  # @api private
  class Protobuf
    Field = Struct.new(:number, :key, :kind, :repeated)

    # No reader takes a longer message.
    MAX_BYTES = 2**31 - 1

    # The wire types.
    VARINT = 0
    FIXED64 = 1
    DELIMITED = 2
    FIXED32 = 5

    # The bytes of a piece that {#encode} gave.
    def self.binary(piece)
      piece.is_a?(Tensor) ? piece.to_binary : piece.b
    end

    # Bytes, as a `:blob` field holds them.
    def self.blob(bytes)
      Tensor.from_binary(bytes, shape: [bytes.bytesize], dtype: :uint8)
    end

    # @param messages [Hash] the fields of each message, by its name. The first message is the whole file.
    def initialize(messages)
      @messages = messages.transform_values do |fields|
        fields.map { |number, (key, kind)| Field.new(number, key, Array(kind).fetch(0), kind.is_a?(Array)) }
      end
      @fields_by_name = @messages.transform_values { |fields| fields.to_h { |field| [field.key.name, field] } }
    end

    def root = @messages.keys.fetch(0)

    # @return [Field, nil] the field of a message that the text format calls `name`
    def field(message_name, name) = @fields_by_name.fetch(message_name)[name]

    # Reads a binary file.
    def read(path)
      Native.read_protobuf(path, File.size(path), native_schema)
    end

    def decode(bytes)
      Native.decode_protobuf(Protobuf.blob(bytes), native_schema)
    end

    # @return [Array<String, Tensor>] pieces to write in turn, so that a model's weights are never all copied at once
    def encode(message, name = root)
      pieces = []
      @messages.fetch(name).each do |field|
        value = message[field.key]
        next if value.nil?

        items = field.repeated ? value : [value]
        items.each { |item| pieces.concat(encode_field(field, item)) }
      end
      pieces
    end

    # @return [String] the whole message
    def dump(message)
      encode(message).map { |piece| Protobuf.binary(piece) }.join
    end

    private

    # The engine names a message by its position.
    def native_schema
      names = @messages.keys
      @messages.values.map do |fields|
        fields.map { |field| [field.number, field.key, names.index(field.kind) || field.kind, field.repeated] }
      end
    end

    def encode_field(field, value)
      case field.kind
      when :integer then [tag(field, VARINT) + varint(value)]
      when :float then [tag(field, FIXED32) + [value].pack("e")]
      when :double then [tag(field, FIXED64) + [value].pack("E")]
      when :integers then value.map { |item| tag(field, VARINT) + varint(item) }
      when :floats then value.map { |item| tag(field, FIXED32) + [item].pack("e") }
      when :doubles then delimited(field, [value.pack("E*")])
      when :string, :blob then delimited(field, [value])
      else delimited(field, encode(value, field.kind))
      end
    end

    def tag(field, wire_type) = varint(field.number << 3 | wire_type)

    def delimited(field, pieces)
      [tag(field, DELIMITED) + varint(pieces.sum(&:bytesize)), *pieces]
    end

    # Seven bits to a byte, lowest first. A set high bit says that more follow.
    def varint(integer)
      *lower, highest = (integer % 2**64).digits(128)
      [*lower.map { |digit| digit | 128 }, highest].pack("C*")
    end
  end
end
