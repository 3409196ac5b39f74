# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # Mends the text that TensorStream 1.0.9 writes, which has one field on each line but is not valid.
    module LegacyText
      UNQUOTED_STRING = /^([ \t]*(?:s|sym):)[ \t]*+(?!["'])(.*?)\r?$/n
      UNKNOWN_LENGTH = /^([ \t]*size:)[ \t]*+(?!-?\d).*$/n
      RAW_CONTENT = /^([ \t]*tensor_content:)[ \t]*"(.*)"[ \t\r]*$/n
      # A quote, or a last backslash, that no backslash escapes.
      UNESCAPED = /(?<!\\)((?:\\\\)*+)("|\\\z)/n

      def self.repair(text)
        quoted = text.b.gsub(UNQUOTED_STRING) { "#{$1} #{Protobuf::Escapes.quote($2.to_s)}" }
        sized = quoted.gsub(UNKNOWN_LENGTH, '\1 -1')
        sized.gsub(RAW_CONTENT) { "#{$1} \"#{escape_delimiters($2.to_s)}\"" }
      end

      def self.escape_delimiters(content)
        content.gsub(UNESCAPED) { "#{$1}\\#{$2}" }
      end
      private_class_method :escape_delimiters
    end
  end
end
