# frozen_string_literal: true

require_relative "value"

module TensorStreamRs
  module Exchange
    # A float16 value that is still held in a wider type. Its node, which rounds it, is built only if something needs it.
    class Unrounded < Value
      # @return [Value] the wider value
      attr_reader :source

      # @param from_cast [Boolean] whether one of the model's own casts made it, and not arithmetic
      def initialize(source, from_cast: false)
        super(:float16, source.dims) { rounded.node } # steep:ignore
        @source = source
        @from_cast = from_cast
      end

      def rounded = @rounded ||= at_home { source.cast(:float16) }

      def widened = @widened ||= at_home { source.cast(:float32) }

      def with_cast_applied = @from_cast ? rounded : self

      def with_checked_rank(rank) = Unrounded.new(source.with_checked_rank(rank), from_cast: @from_cast)
    end
  end
end
