# frozen_string_literal: true

module TensorStreamRs
  module Signatures
    # One parameter of a {Signature}, parsed from its declaration:
    #
    # - `a`: required. `a = 1`: optional. Either may be given by position or by keyword.
    # - `a|b`: two names for one parameter.
    # - `a: nil`: only by keyword. With the default `...`, the implementation has its own.
    # - `*a`: any number of arguments.
    # - `~a`: a hint that changes no result, and is dropped.
    # - `!a = nil`: supported only at that default.
    class Parameter
      SYNTAX = /\A(?<mark>[~!*]?)(?<names>[\w|]+)(?:(?<sign> =|:) (?<default>.+))?\z/
      WORDS = {"nil" => nil, "true" => true, "false" => false}.freeze

      # @return [String] "*", "~", "!" or ""
      attr_reader :mark

      # @return [Array<Symbol>] the implementation knows it by the first
      attr_reader :names

      # Whether callers can give it only by keyword.
      attr_reader :keyword_only

      # Whether the implementation takes it by position.
      attr_reader :by_position

      # The default as it was written, or nil if there is none; and its value.
      attr_reader :default_text, :default

      def initialize(declaration, by_position:)
        parts = SYNTAX.match(declaration)
        raise InternalError, "cannot parse the parameter #{declaration}" unless parts

        @mark = parts[:mark].to_s
        @names = parts[:names].to_s.split("|").map(&:to_sym)
        @keyword_only = parts[:sign] == ":"
        @by_position = by_position
        @default_text = parts[:default]
        @default = parse_literal(@default_text)
      end

      def name = names.fetch(0)

      def required? = mark.empty? && !default_text

      def default_in_implementation? = default_text == "..."

      private

      def parse_literal(text)
        case text
        when nil, "..." then nil
        when /\A"/ then text.delete('"').freeze
        when /\A:/ then text.delete(":").to_sym
        else WORDS.fetch(text) { Integer(text, exception: false) || Float(text) }
        end
      end
    end
  end
end
