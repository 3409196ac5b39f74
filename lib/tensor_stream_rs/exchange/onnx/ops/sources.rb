# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops that make a tensor.
      class Sources < Importer
        FLOAT32 = TYPES.index(:float32)
        INT32 = TYPES.index(:int32)

        define "Constant" do |value: nil, value_int: nil, value_ints: nil, value_float: nil, value_floats: nil,
          value_string: nil, value_strings: nil|

          next Packed.of_tensor(value) if value.is_a?(PackedTensor)
          next Value.from(value) if value
          next Value.from(value_int || value_ints, :int64) if value_int || value_ints
          next Value.from(value_float || value_floats, :float32) if value_float || value_floats
          next Value.from(value_string || value_strings, :string) if value_string || value_strings

          raise FormatError, "it has no value"
        end

        define "ConstantOfShape" do |shape, value: Tensor.new([0.0])|
          next op(:broadcast_to, value.reshape([]), shape) if value.is_a?(Tensor)

          Narrow.new(op(:broadcast_to, value.unpacked.reshape([]), shape), value.type)
        end

        # `stash_type` asks for at least float32 precision, which every float range has here.
        define "Range" do |first, limit, delta, stash_type: 1|
          next stepped_range(first.scalar, limit.scalar, delta.scalar) unless first.float?

          # ONNX counts the steps in float64, where float32's 0.1 goes into its 0.3 a little more than three times.
          start = first.scalar.cast(:float64)
          span = limit.scalar.cast(:float64) - start
          offsets = stepped_range(Value.from(0, :float64), span, delta.scalar.cast(:float64))
          (offsets + start).cast(first.dtype)
        end

        define "EyeLike" do |x, dtype: nil, k: 0|
          map(:equal, diagonal_numbers(x), k).cast(type_like(x, dtype))
        end

        define "Trilu" do |x, k = nil, upper: 1|
          diagonal = k ? k.scalar : 0
          kept = upper.zero? ? diagonal_numbers(x) <= diagonal : diagonal_numbers(x) >= diagonal
          where(kept, x, Value.from(Tensor.new(shape: [], dtype: x.dtype)))
        end

        # `values` is [off, on]. Negative indices count from the end since opset 11.
        define "OneHot" do |indices, depth, values, axis: -1|
          count = depth.scalar.cast(:int64)
          positions = indices.cast(:int64)
          positions = positions.from_start(count) if opset >= 11
          off = values.row(0)
          on = values.row(1)
          op(:one_hot, positions, count, on, off, axis:)
        end

        define "RandomUniform" do |shape:, dtype: FLOAT32, seed: nil, low: 0.0, high: 1.0|
          random(:random_uniform, Value.from(shape), Onnx.dtype(dtype), seed, minval: low, maxval: high)
        end

        define "RandomUniformLike" do |x, dtype: nil, seed: nil, low: 0.0, high: 1.0|
          random(:random_uniform, x.shape, type_like(x, dtype), seed, minval: low, maxval: high)
        end

        define "RandomNormal" do |shape:, dtype: FLOAT32, seed: nil, mean: 0.0, scale: 1.0|
          random(:random_standard_normal, Value.from(shape), Onnx.dtype(dtype), seed, mean:, stddev: scale)
        end

        define "RandomNormalLike" do |x, dtype: nil, seed: nil, mean: 0.0, scale: 1.0|
          random(:random_standard_normal, x.shape, type_like(x, dtype), seed, mean:, stddev: scale)
        end

        define "Bernoulli" do |x, dtype: nil, seed: nil|
          chances = x.widened
          draws = random(:random_uniform, x.shape, chances.dtype, seed, minval: 0, maxval: 1)
          (draws < chances).cast(type_like(x, dtype))
        end

        define "Multinomial" do |logits, dtype: INT32, sample_size: 1, seed: nil|
          output_dtype = Onnx.dtype(dtype)
          Value.of(TensorStream.multinomial(logits.node, sample_size, seed: seed&.to_i, output_dtype:))
        end

        private

        # The type that an attribute names, or else that of `x`.
        def type_like(x, code)
          code ? Onnx.dtype(code) : x.dtype
        end

        # For each element of the last two axes, how far it lies above the main diagonal.
        def diagonal_numbers(x)
          range(0, x.size(-1)) - range(0, x.size(-2)).unsqueeze([1])
        end
      end
    end
  end
end
