# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A protocol buffer schema, whose messages are Hashes with Symbol keys. A field that is absent has no key.
    #
    # Each field is `number => [key, kind]`. A kind is a message's name, `:integer`, `:float` or `:string`, any of them
    # in an Array if it is repeated. `:blob`, `:integers`, `:floats` and `:doubles` are read as a {Tensor}.
    class Protobuf
      Field = Struct.new(:number, :key, :kind, :repeated)
      LARGEST = 2**31 - 1

      # @param messages [Hash] by name; the first is the file's own
      def initialize(messages)
        @messages = messages.transform_values do |fields|
          fields.map { |number, (key, kind)| Field.new(number, key, [kind].flatten.fetch(0), kind.is_a?(Array)) }
        end
        @native = @messages.values.map do |fields|
          fields.map { |field| [field.number, field.key, messages.keys.index(field.kind) || field.kind, field.repeated] }
        end
      end

      def root = @messages.keys.fetch(0)

      # @return [Array<Field>, nil] nil if `name` is no message
      def fields(name) = name && @messages[name]

      def read(path) = Native.read_protobuf(path, File.size(path), @native)

      def decode(bytes) = Native.decode_protobuf(Tensor.from_binary(bytes, shape: [bytes.bytesize], dtype: :uint8), @native)

      # @return [Array<String, Tensor>] pieces to write in turn, so that the weights are never all copied at once
      def encode(message, name = root)
        @messages.fetch(name).flat_map do |field|
          value = message[field.key]
          next [] if value.nil?

          (field.repeated ? value : [value]).flat_map { |item| encode_field(field, item) }
        end
      end

      private

      def encode_field(field, value)
        case field.kind
        when :integer then [varint(field.number << 3) + varint(value)]
        when :float then [varint(field.number << 3 | 5) + [value].pack("e")]
        when :integers then value.map { |item| varint(field.number << 3) + varint(item) }
        when :floats then value.map { |item| varint(field.number << 3 | 5) + [item].pack("e") }
        when :string, :blob then delimited(field, [value])
        else delimited(field, encode(value, field.kind))
        end
      end

      def delimited(field, pieces) = [varint(field.number << 3 | 2) + varint(pieces.sum(&:bytesize)), *pieces]

      def varint(integer)
        *low, high = (integer % 2**64).digits(128)
        [*low.map { |digit| digit | 128 }, high].pack("C*")
      end
    end
  end
end
