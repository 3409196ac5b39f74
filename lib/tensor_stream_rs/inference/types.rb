# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Element types, and what happens when two of them meet.
    module Types
      FLOATS = %i[float16 float32 float64].freeze
      INTEGERS = %i[int8 uint8 int16 uint16 int32 uint32 int64 uint64].freeze
      WIDTH_ORDER = (INTEGERS + FLOATS).each_with_index.to_h.freeze
      SIGNED = %i[int8 int16 int32 int64].freeze
      SIGNED_FOR = {uint8: :int16, uint16: :int32, uint32: :int64, uint64: :int64}.freeze
      ALIASES = {float: :float32, int: :int32, bool: :boolean}.freeze
      KNOWN = [*INTEGERS, *FLOATS, :boolean, :string].freeze
      # TensorStream declares some nodes :unknown.
      ACCEPTED = [*KNOWN, *ALIASES.keys, :unknown].flat_map { |name| [name, name.to_s] }.to_set.freeze

      # The rule for an op whose result has the widest type among its inputs.
      PROMOTED = ->(op) { op.promoted }
      # The rule for an op that makes the type that its options ask for.
      REQUESTED = ->(op) { op.options[:dtype] || op.options[:data_type] }

      def self.canonical(type)
        name = type&.to_sym
        ALIASES.fetch(name, name)
      end

      # Raises unless `type` is nil or names an element type.
      def self.check(type)
        return if type.nil? || ACCEPTED.include?(type)

        raise TensorStream::ValueError, "unknown element type #{type.inspect}; known: #{KNOWN.join(", ")}"
      end

      def self.float?(type) = FLOATS.include?(canonical(type))

      def self.integer?(type) = INTEGERS.include?(canonical(type))

      def self.same?(type, other) = canonical(type) == canonical(other)

      # The wider of two numeric types; otherwise the first.
      def self.promote(type, other)
        return type if type == other

        mine, theirs = WIDTH_ORDER.values_at(canonical(type), canonical(other))
        return type unless mine && theirs

        narrow, wide = (theirs > mine) ? [type, other] : [other, type]
        (SIGNED_FOR[wide] if SIGNED.include?(canonical(narrow))) || wide
      end
    end
  end
end
