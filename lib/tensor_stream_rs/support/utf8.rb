# frozen_string_literal: true

module TensorStreamRs
  # Converts texts to UTF-8, in which models and files hold theirs.
  # @api private
  module Utf8
    # Ruby gives these to bytes whose encoding it does not know. They are taken to be UTF-8 already.
    BYTES = [Encoding::BINARY, Encoding::US_ASCII].freeze

    class << self
      def valid?(text) = text.encoding == Encoding::UTF_8 && text.valid_encoding?

      # @return [String] `text` itself, if it is UTF-8 already
      def from(text)
        try_from(text) or raise TensorStream::ValueError, invalid(text)
      end

      # @return [String, nil] nil if it is not valid text
      def try_from(text)
        return text if valid?(text)

        is_bytes = BYTES.include?(text.encoding)
        converted = is_bytes ? text.dup.force_encoding(Encoding::UTF_8) : text.encode(Encoding::UTF_8)
        converted if converted.valid_encoding?
      rescue EncodingError
        nil
      end

      private

      def invalid(text)
        encoding = BYTES.include?(text.encoding) ? Encoding::UTF_8 : text.encoding
        "a text is not valid #{encoding}: #{text[0, 40].inspect}"
      end
    end
  end
end
