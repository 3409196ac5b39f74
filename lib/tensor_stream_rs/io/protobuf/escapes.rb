# frozen_string_literal: true

module TensorStreamRs
  class Protobuf
    # The C-style escapes of strings in the text format.
    module Escapes
      CONTROL_CHARACTERS = {
        "a" => "\a", "b" => "\b", "e" => "\e", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t", "v" => "\v"
      }.freeze
      ESCAPE = /\\(?:([0-7]{1,3})|x(\h{1,2})|u(\h{4})|(.))/m

      # Quotes, backslashes and all that is not printable ASCII become octal escapes.
      def self.escape(bytes)
        bytes.b.gsub(/[^ -~]|["\\]/n) { |byte| format("\\%03o", byte.ord) }
      end

      def self.quote(text) = "\"#{escape(text)}\""

      # @return [String] the bytes that `text` stands for
      def self.unescape(text)
        text.b.gsub(ESCAPE) do
          octal, hex, unicode, other = $1, $2, $3, $4
          next [octal.oct].pack("C") if octal
          next [hex.hex].pack("C") if hex
          next [unicode.hex].pack("U").b if unicode

          CONTROL_CHARACTERS.fetch(other.to_s, other)
        end
      end
    end
  end
end
