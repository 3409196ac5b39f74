# frozen_string_literal: true

require "strscan"

module TensorStreamRs
  class Protobuf
    # Reads a protocol buffer's text format into the Hashes that its binary format gives. Floats keep all their digits.
    class TextReader
      MAX_DEPTH = 100
      BYTE_ORDER_MARK = "\xEF\xBB\xBF".b.freeze
      BOOLEANS = {"true" => 1, "True" => 1, "t" => 1, "false" => 0, "False" => 0, "f" => 0}.freeze
      VECTOR_TYPES = {integers: :int64, floats: :float64, doubles: :float64}.freeze

      # Each token takes the white space and the comments after it.
      SPACE = /\s*+(?:#.*+\s*+)*+/
      SEPARATOR = /(?:[,;]#{SPACE})?/
      FIELD = /#{SEPARATOR}(\w+)#{SPACE}:?#{SPACE}(\[#{SPACE})?/
      LIST_END = /#{SEPARATOR}\]#{SPACE}/
      OPENER = /([{<])#{SPACE}/
      CLOSERS = {"{" => /#{SEPARATOR}\}#{SPACE}/, "<" => /#{SEPARATOR}>#{SPACE}/}.freeze
      FILE_END = /#{SEPARATOR}\z/
      WORD = /([-+\w.]+)#{SPACE}/
      # Most strings are one literal with no escapes.
      PLAIN_STRING = /"([^"\\\n]*+)"#{SPACE}(?!["'])/
      # Part of any other, by its quote. The repetition is bounded, since the regex engine keeps state for each escape.
      STRING_PIECES = {'"' => /[^"\\\n]+|(?:\\.[^"\\\n]*){1,1000}/, "'" => /[^'\\\n]+|\\./}.freeze

      def self.check_depth(depth)
        raise LimitError, "its messages are nested more than #{MAX_DEPTH} deep" if depth > MAX_DEPTH
      end

      # @param enums [Hash{String => Integer}] the values of the schema's enums
      def initialize(schema, enums, text)
        @schema = schema
        @enums = enums.merge(BOOLEANS)
        @scanner = StringScanner.new(text.b.delete_prefix(BYTE_ORDER_MARK))
      end

      def read
        @scanner.skip(SPACE)
        message(@schema.root, FILE_END, 0)
      end

      private

      # A field that the schema lacks is read and dropped.
      # @param name [Symbol, nil] nil for such a field's message
      def message(name, closer, depth)
        TextReader.check_depth(depth)
        found = {}
        vectors = {}
        while @scanner.skip(FIELD)
          field = name && @schema.field(name, @scanner[1].to_s)
          items = @scanner[2] ? list(field&.kind, depth) : [value(field&.kind, depth)]
          next unless field

          if VECTOR_TYPES.key?(field.kind)
            vectors[field.key] = VECTOR_TYPES.fetch(field.kind)
          elsif !field.repeated
            found[field.key] = items.last unless items.empty?
            next
          end
          (found[field.key] ||= []).concat(items)
        end
        @scanner.skip(closer) || refuse("a field")
        vectors.each { |key, dtype| found[key] = Tensor.new(found[key], dtype:) }
        found
      end

      # The values up to a closing bracket.
      def list(kind, depth)
        items = []
        until @scanner.skip(LIST_END)
          @scanner.skip(SEPARATOR)
          items << value(kind, depth)
        end
        items
      end

      def value(kind, depth)
        case kind
        when nil then nested_message(nil, depth) || token(WORD) || bytes
        when :string then bytes.force_encoding(Encoding::UTF_8)
        when :blob then Protobuf.blob(bytes)
        when :integer then integer
        when :integers then as_int64(integer)
        when :float, :floats, :doubles then float
        else nested_message(kind, depth) || refuse("a message")
        end
      end

      def nested_message(name, depth)
        opener = token(OPENER)
        opener && message(name, CLOSERS.fetch(opener), depth + 1)
      end

      def integer
        word = token(WORD).to_s
        @enums[word] || Integer(word, exception: false) || refuse("an integer")
      end

      # As on the wire, a uint64 is kept as the int64 with its bits.
      def as_int64(integer)
        return integer if integer.bit_length < 64

        refuse("an integer of 64 bits") unless integer.positive? && integer.bit_length == 64
        integer - (1 << 64)
      end

      def float
        word = token(WORD).to_s.downcase
        return Float::INFINITY if word.start_with?("inf")
        return -Float::INFINITY if word.start_with?("-inf")
        return Float::NAN if word.start_with?("nan", "-nan")

        # Ruby takes neither "1f" nor "1.".
        digits = word.delete_suffix("f").sub(/\.(?!\d)/, ".0")
        Float(digits, exception: false) || refuse("a number")
      end

      # Neighbouring literals are joined.
      def bytes
        plain = token(PLAIN_STRING)
        return plain if plain

        joined = literal || refuse("a string")
        while (more = literal)
          joined << more
        end
        joined
      end

      def literal
        quote = @scanner.scan(/["']/)
        return unless quote

        escaped = "".b
        while (piece = @scanner.scan(STRING_PIECES.fetch(quote)))
          escaped << piece
        end
        refuse("the end of a string") unless @scanner.scan(/["']/) == quote
        @scanner.skip(SPACE)
        Escapes.unescape(escaped)
      end

      # Consumes `pattern` if it comes next, and gives its first group.
      def token(pattern)
        @scanner[1] if @scanner.skip(pattern)
      end

      def refuse(expected)
        line = @scanner.string.byteslice(0, @scanner.pos).to_s.count("\n") + 1
        raise FormatError, "expected #{expected} on line #{line}"
      end
    end
  end
end
