# frozen_string_literal: true

require_relative "encoded"

module TensorStreamRs
  module Exchange
    module Onnx
      # Integers of a {NarrowType}, each in a byte of its own. Quantizing and casting need to know the type.
      class Narrow < Encoded
        # @return [NarrowType]
        attr_reader :type

        # @return [NarrowType, Symbol] the type that a value has in the model
        def self.type_of(value) = value.is_a?(Narrow) ? value.type : value.dtype

        # Any numbers as `type`, where those beyond it wrap. As in ONNX Runtime, a float is rounded, and a half away
        # from zero.
        def self.wrapping(value, type)
          if value.float?
            real = value.cast(:float64)
            value = real + real.map(:sign, real) * 0.5
          end
          lowest = type.range.begin
          wrapped = (value.convert(:int64) - lowest) % (1 << type.bits) + lowest
          new(wrapped.cast(type.dtype), type)
        end

        def initialize(stored, type)
          known = {constant: stored.constant, weight: stored.weight?}
          super(type.dtype, stored.dims, **known) { stored.node } # steep:ignore
          @stored = stored
          @type = type
        end

        def with_stored(integers) = Narrow.new(integers, type)

        def commutes_with?(op) = super || op == "Pad"

        def transpose(permutation) = with_stored(stored.transpose(permutation))

        def convert(dtype) = stored.convert(dtype)
      end
    end
  end
end
