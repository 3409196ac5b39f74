# frozen_string_literal: true

require_relative "encoded"

module TensorStreamRs
  module Exchange
    module Onnx
      # The result of DequantizeLinear, still pending. Products, convolutions and gathers read its integers, so its
      # floats are computed only if something else needs them.
      class Dequantized < Encoded
        # @return [Scaling]
        attr_reader :scaling

        def initialize(stored, scaling, dtype)
          @stored = stored
          @scaling = scaling
          sources = [stored, *scaling.parameters]
          invariant = sources.all?(&:invariant?)
          weight = invariant && sources.any?(&:weight?)
          @real = scaling.dequantize(stored).cast(dtype) if invariant && !weight
          super(dtype, stored.dims, constant: @real&.constant, weight:) { real.node } # steep:ignore
        end

        # @return [Value] its floats
        def real
          @real ||= in_own_graph { scaling.dequantize(stored).cast(dtype) }
        end

        # Whether the integer kernels can read it.
        def bytes? = %i[int8 uint8].include?(stored.dtype)

        def with_stored(integers) = Dequantized.new(integers, scaling, dtype)

        def commutes_with?(op)
          return bytes? && scaling.reversible? if op == "MaxPool"

          scaling.per_tensor? && super
        end

        def widened
          return self unless dtype == :float16

          @widened ||= in_own_graph { Dequantized.new(stored, scaling, :float32) }
        end

        def transpose(permutation)
          check_permutation(permutation)
          return self if permutation == permutation.sort

          Dequantized.new(Transposes.apply(stored, permutation), scaling.transposed(permutation), dtype)
        end

        # As ONNX's Gather, for positions that are not negative. Only what is picked is dequantized.
        def gather(along, positions)
          along = axis(along)
          list = positions.reshape([-1])
          integers = stored.take(along, list)
          shape = concat([Value.vector(sizes.take(along)), positions.shape, Value.vector(sizes.drop(along + 1))], 0)
          return with_stored(integers.reshape(shape)) if scaling.per_tensor? && !stored.is_a?(Narrow)

          scaling.taken(along, list).dequantize(integers).cast(dtype).reshape(shape)
        end

        # The integers, if quantizing this to `type` by `other` provably gives them again.
        # @return [Value, nil]
        def quantized_again(other, type)
          return unless dtype == :float32 && Literals::NARROW.include?(stored.dtype)

          stored if Narrow.type_of(stored) == type && other.undoes?(scaling)
        end
      end
    end
  end
end
