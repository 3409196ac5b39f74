# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # How a tensor is quantized: a real number is `(integer - zero) * scale`. The scale and the zero point are for the
      # whole tensor, for each position along an axis, or for each block of positions along it.
      class Scaling
        include Building

        # With such a scale, no integer of 16 bits overflows or underflows float32.
        ORDINARY_SCALES = (1e-30..1e30)

        attr_reader :scale
        # @return [Value, nil] nil for 0
        attr_reader :zero
        # @return [Integer, nil] nil if it is per tensor
        attr_reader :axis
        # @return [Integer, nil] nil unless it is blocked, when the parameters have the tensor's rank
        attr_reader :block_size

        # From the inputs and attributes of an op on `x`.
        def self.of(x, scale, zero, axis: 1, block_size: 0)
          zero = zero.unpacked if zero.is_a?(Packed)
          return new(scale, zero, x.axis(axis), block_size) if block_size.positive?
          return per_tensor(scale, zero) if single?(scale) && (zero.nil? || single?(zero))

          new(scale, zero, x.axis(axis), nil)
        end

        def self.per_tensor(scale, zero) = new(scale.scalar, zero&.scalar, nil, nil)

        def self.single?(parameter) = parameter.dims == [] || parameter.dims == [1]

        def initialize(scale, zero, axis, block_size)
          @scale = scale
          @zero = zero
          @axis = axis
          @block_size = block_size
        end

        def parameters = [scale, zero].compact

        def per_tensor? = axis.nil?

        # Whether the parameters vary along no axis but this one, and not by blocks.
        def only_along?(wanted) = per_tensor? || (axis == wanted && block_size.nil?)

        # Whether larger integers provably stand for larger numbers, from which quantizing gives them back.
        def reversible? = per_tensor? && ORDINARY_SCALES.cover?(scale.known)

        # Whether quantizing by this provably undoes dequantizing by `other`.
        def undoes?(other)
          return false unless reversible? && other.per_tensor? && parameters.all?(&:constant)

          scale.known == other.scale.known && known_zero == other.known_zero
        end

        # @return [Value] float32
        def dequantize(integers)
          factor = spread(scale, integers).cast(:float32)
          return map(:dequantize, integers, factor) unless zero

          map(:dequantize, integers, factor, spread(zero, integers))
        end

        # @param type [Symbol, NarrowType]
        # @param precision [Symbol] the type in which it divides
        def quantize(x, type, precision: :float32)
          byte_type = usual_type(type) if precision == :float32
          return to_bytes(x, scale.scalar, byte_type) if byte_type

          round(x.cast(precision) / spread(scale, x).cast(precision), type)
        end

        # The nearest integers of `type`.
        # @param steps [Value] real numbers that are already divided by the scale
        def round(steps, type)
          byte_type = usual_type(type)
          return to_bytes(steps, Value.from(1, :float32), byte_type) if byte_type
          return Narrow.new(rounded_within(steps, type.range).cast(type.dtype), type) if type.is_a?(NarrowType)
          raise Unsupported, "type = #{type.inspect}" unless Literals::NARROW.include?(type)

          range = Literals::RANGES.fetch(type)
          return rounded_within(steps, range).cast(type) unless per_tensor?

          steps.beneath_transpose { |stored, _layout| rounded_within(stored, range).cast(type) }
        end

        # That of the tensor's transpose.
        def transposed(permutation)
          return self if per_tensor?

          new_axis = permutation.index(axis)
          return Scaling.new(scale, zero, new_axis, nil) unless block_size

          with_parameters(new_axis, block_size) { |parameter| Transposes.apply(parameter, permutation) }
        end

        # That of the tensor's entries at a vector of positions along an axis.
        def taken(along, positions)
          if block_size && along == axis
            with_parameters(axis, 1) { |parameter| parameter.take(along, positions / block_size) }
          elsif block_size
            with_parameters(axis, block_size) { |parameter| parameter.take(along, positions) }
          elsif along == axis
            with_parameters(axis, nil) { |vector| Scaling.single?(vector) ? vector : vector.take(0, positions) }
          else
            self
          end
        end

        protected

        def known_zero = zero ? zero.known : 0

        private

        # The type, if the engine's `quantize` gives it. That op is quicker, and a product of integers absorbs it.
        def usual_type(type)
          %i[int8 uint8].find { |dtype| dtype == type } if per_tensor?
        end

        def to_bytes(x, divisor, dtype)
          offset = zero&.scalar&.cast(dtype) || Value.from(0, dtype)
          x.cast(:float32).beneath_transpose do |stored, _layout|
            op(:quantize, stored, divisor.cast(:float32), offset)
          end
        end

        def with_parameters(new_axis, new_block_size)
          Scaling.new(yield(scale), zero && yield(zero), new_axis, new_block_size)
        end

        def rounded_within(steps, range)
          rounded = map(:round, steps.cast(:float32))
          rounded += spread(zero, steps).cast(:float32) if zero
          rounded.clamp(range.min, range.max)
        end

        # A scale or a zero point, shaped to broadcast against `x`.
        def spread(parameter, x)
          varying_axis = axis
          return parameter.scalar unless varying_axis
          return parameter.take(varying_axis, range(0, x.size(varying_axis)) / block_size) if block_size

          Scaling.single?(parameter) ? parameter.scalar : parameter.along(varying_axis, x)
        end
      end
    end
  end
end
