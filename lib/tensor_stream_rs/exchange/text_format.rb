# frozen_string_literal: true

require "strscan"

module TensorStreamRs
  module Exchange
    # Reads a protocol buffer's text form into the Hashes that its binary form gives.
    class TextFormat
      CLOSERS = {"{" => /\}/, "<" => />/}.freeze
      SCALARS = {integers: :integer, floats: :float, doubles: :float}.freeze
      VECTORS = {integers: :int64, floats: :float32, doubles: :float64}.freeze

      # @param names [Hash{String => Integer}] the values of the schema's enums
      def initialize(schema, names, text)
        @schema = schema
        @names = names.merge("true" => 1, "True" => 1, "t" => 1, "false" => 0, "False" => 0, "f" => 0)
        @scanner = StringScanner.new(text.b.delete_prefix("\xEF\xBB\xBF".b))
      end

      def read = message(@schema.root, /\z/, 0)

      private

      # @param name [Symbol, nil] nil for a message that the schema skips
      def message(name, closer, depth)
        GraphFiles::TextFormat.check_depth(depth)
        found = {}
        until token(closer)
          key = (token(/\w+/) || refuse("a field")).to_sym
          field = @schema.fields(name)&.find { |known| known.key == key }
          token(/:/)
          (found[field] ||= []).concat(values(field&.kind, depth))
          token(/[,;]/)
        end
        found.except(nil).to_h { |field, values| [field.key, gathered(field, values)] }
      end

      def gathered(field, values)
        return values if field.repeated
        return values.last unless VECTORS.key?(field.kind)

        Tensor.new(values, dtype: VECTORS.fetch(field.kind))
      end

      def values(kind, depth)
        return [value(kind, depth)] unless token(/\[/)

        list = []
        list << value(kind, depth).tap { token(/,/) } until token(/\]/)
        list
      end

      def value(kind, depth)
        opener = token(/[{<]/) if kind.nil? || @schema.fields(kind)
        return message(kind, CLOSERS.fetch(opener), depth + 1) if opener

        case SCALARS.fetch(kind, kind)
        when nil then token(/[-+\w.]+/) || bytes
        when :string then bytes.force_encoding(Encoding::UTF_8)
        when :blob then bytes.then { |data| Tensor.from_binary(data, shape: [data.bytesize], dtype: :uint8) }
        when :integer then token(/[-+\w]+/).then { |word| @names[word] || signed(Integer(word.to_s, exception: false) || refuse("an integer")) }
        when :float then float(token(/[-+\w.]+/).to_s.downcase)
        else refuse("a message")
        end
      end

      # As on the wire, a uint64 is kept as the int64 with its bits.
      def signed(integer) = integer.between?(-2**63, 2**64 - 1) ? [integer].pack("Q").unpack1("q") : refuse("an integer of 64 bits")

      def float(word)
        GraphFiles::Attributes::SPECIAL_FLOATS[word[/\A-?inf|\Anan|\A-na/]] || Float(word.delete_suffix("f").sub(/\.(?!\d)/, ".0"), exception: false) ||
          refuse("a number")
      end

      # Neighbouring literals are joined.
      def bytes
        literals = []
        while (quote = token(/["']/))
          literal = "".b
          while (piece = @scanner.scan((quote == '"') ? /[^"\\\n]+|(?:\\.[^"\\\n]*){1,1000}/ : /[^'\\\n]+|\\./))
            literal << piece
          end
          @scanner.skip(quote) || refuse("the end of a string")
          literals << GraphFiles::TextFormat.unescape(literal)
        end
        literals.empty? ? refuse("a string") : literals.join.b
      end

      def token(pattern)
        nil while @scanner.skip(/\s+|#.*/)
        @scanner.scan(pattern)
      end

      def refuse(expected)
        raise FormatError, "expected #{expected} on line #{@scanner.string.byteslice(0, @scanner.pos).count("\n") + 1}"
      end
    end
  end
end
