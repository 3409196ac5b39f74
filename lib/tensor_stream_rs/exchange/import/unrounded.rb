# frozen_string_literal: true

require_relative "value"

module TensorStreamRs
  module Exchange
    # A float16 value that is still held in a wider type.
    # Its node, which rounds it, is built only if something needs it.
    class Unrounded < Value
      # @param source [Value] the wider value
      # @param from_cast [Boolean] whether one of the model's own casts made it, and not arithmetic
      def initialize(source, from_cast: false)
        super(:float16, source.dims) { rounded.node } # steep:ignore
        @source = source
        @from_cast = from_cast
      end

      def rounded
        @rounded ||= in_own_graph { @source.cast(:float16) }
      end

      def widened
        @widened ||= in_own_graph { @source.cast(:float32) }
      end

      def size(axis) = @source.size(axis)

      def with_cast_applied
        @from_cast ? rounded : self
      end

      # A cast of a cast rounds twice, as the model says. The result of arithmetic skips float16.
      def convert(type)
        return self if type == dtype

        (@from_cast ? rounded : widened).convert(type)
      end

      def with_checked_shape(lengths)
        Unrounded.new(@source.with_checked_shape(lengths), from_cast: @from_cast)
      end
    end
  end
end
