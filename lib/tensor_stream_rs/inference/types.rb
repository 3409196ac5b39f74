# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Element types, and type promotion: the type of the result when two types meet.
    module Types
      FLOATS = %i[float16 float32 float64].freeze
      INTEGERS = %i[int8 uint8 int16 uint16 int32 uint32 int64 uint64].freeze
      SIGNED = %i[int8 int16 int32 int64].freeze
      KNOWN = [*INTEGERS, *FLOATS, :boolean, :string].freeze
      ALIASES = {float: :float32, int: :int32, bool: :boolean}.freeze
      # Every name that a node may have as its type, as a Symbol or a String. TensorStream declares some nodes :unknown.
      ACCEPTED = [*KNOWN, *ALIASES.keys, :unknown].flat_map { |name| [name, name.to_s] }.to_set.freeze

      # Each numeric type's place, from the narrowest to the widest.
      WIDTH_ORDER = (INTEGERS + FLOATS).each_with_index.to_h.freeze
      # What an unsigned type becomes when it meets a signed one.
      SIGNED_FOR = {uint8: :int16, uint16: :int32, uint32: :int64, uint64: :int64}.freeze

      # The type rule for an op whose result has the widest type among its inputs.
      PROMOTED = ->(op) { op.promoted_type }
      # The same, where the first input is an axis, a mask or a shape, and so does not count.
      PROMOTED_AFTER_FIRST = ->(op) { op.promoted_type(1..) }
      # The type rule for an op that makes the type that its options ask for.
      REQUESTED = ->(op) { op.options[:dtype] || op.options[:data_type] }

      # The type as a Symbol, with an alias such as :float resolved.
      def self.canonical(type)
        name = type&.to_sym
        ALIASES.fetch(name, name) #: Symbol
      end

      # Raises unless `type` is nil or names an element type.
      def self.check(type)
        return if type.nil? || ACCEPTED.include?(type)

        raise TensorStream::ValueError, "unknown element type #{type.inspect}; known: #{KNOWN.join(", ")}"
      end

      def self.float?(type) = FLOATS.include?(canonical(type))

      def self.integer?(type) = INTEGERS.include?(canonical(type))

      def self.same?(type, other) = canonical(type) == canonical(other)

      # The wider of two numeric types. If either is not numeric, the first.
      def self.promote(type, other)
        return type if type == other

        width = WIDTH_ORDER[canonical(type)]
        other_width = WIDTH_ORDER[canonical(other)]
        return type unless width && other_width

        wider = (other_width > width) ? other : type
        narrower = (other_width > width) ? type : other
        return wider unless SIGNED.include?(canonical(narrower))

        SIGNED_FOR.fetch(wider, wider)
      end
    end
  end
end
