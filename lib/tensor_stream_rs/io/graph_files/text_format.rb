# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Reads protocol buffer text with one field on each line, as TensorFlow and TensorStream write it.
    module TextFormat
      DEEPEST = 100
      ESCAPES = {"a" => "\a", "b" => "\b", "e" => "\e", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t", "v" => "\v"}.freeze

      # @return [Hash{String => Array}] each field's values: Strings as written, and Hashes for nested messages
      def self.parse(text)
        open = [{}]
        text.b.each_line.with_index(1) do |line, number|
          case line.strip
          when "", /\A#/ then next
          when /\A(\w+):?\s*\{\z/ then open << {}.tap { |message| (open.last[$1] ||= []) << message }
          when /\A(\w+):\s*(.*)\z/ then (open.last[$1] ||= []) << $2
          when "}" then (open.size > 1) ? open.pop : raise(FormatError, "line #{number} of the graph closes nothing")
          else raise FormatError, "cannot read line #{number} of the graph: #{line.strip[0, 60].inspect}"
          end
          check_depth(open.size - 1)
        end
        open.one? ? open.first : raise(FormatError, "the graph is cut short")
      end

      def self.check_depth(depth)
        raise LimitError, "its messages are nested more than #{DEEPEST} deep" if depth > DEEPEST
      end

      def self.escape(bytes) = bytes.gsub(/[^ -~]|["\\]/n) { |byte| format("\\%03o", byte.ord) }

      # The bytes that C-style escapes stand for.
      def self.unescape(text)
        text.b.gsub(/\\(?:([0-7]{1,3})|x(\h{1,2})|u(\h{4})|(.))/m) do
          octal, hex, unicode, other = $1, $2, $3, $4
          next [unicode.hex].pack("U").b if unicode

          other ? ESCAPES.fetch(other, other) : [octal&.oct || hex&.hex].pack("C")
        end
      end

      def self.bytes(field) = unescape(field.delete_prefix('"').delete_suffix('"'))

      # Text if it is valid UTF-8, and otherwise bytes.
      def self.string(field)
        text = bytes(field).force_encoding(Encoding::UTF_8)
        text.valid_encoding? ? text : text.b
      end
    end
  end
end
