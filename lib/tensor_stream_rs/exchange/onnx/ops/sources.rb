# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's ops that make a tensor.
    class Call
      define "Constant" do |value: nil, value_int: nil, value_ints: nil, value_float: nil, value_floats: nil, value_string: nil, value_strings: nil|
        given = {nil => value, :int64 => value_int || value_ints, :float32 => value_float || value_floats, :string => value_string || value_strings}
        dtype, source = given.compact.first || raise(FormatError, "it has no value")
        Value.from(source, dtype)
      end

      define("ConstantOfShape") { |shape, value: Tensor.new([0.0])| op(:broadcast_to, value.reshape([]), shape) }

      define "Range" do |first, limit, delta, stash_type: 1|
        start = first.scalar
        next stepped_range(start, limit.scalar, delta.scalar) unless start.float?

        # ONNX counts the steps in float64, where float32's 0.1 goes into its 0.3 a little more than three times.
        span = limit.scalar.cast(:float64) - start.cast(:float64)
        offsets = stepped_range(Value.from(0, :float64), span, delta.scalar.cast(:float64))
        (offsets + start.cast(:float64)).cast(start.dtype)
      end

      define "EyeLike" do |x, dtype: nil, k: 0|
        map(:equal, diagonals(x), k).cast(dtype ? Onnx.dtype(dtype) : x.dtype)
      end

      define "Trilu" do |x, k = nil, upper: 1|
        where(map(upper.zero? ? :less_equal : :greater_equal, diagonals(x), k ? k.scalar : 0), x, Value.from(Tensor.new(shape: [], dtype: x.dtype)))
      end

      define "OneHot" do |indices, depth, values, axis: -1|
        count, positions = depth.scalar.cast(:int64), indices.cast(:int64)
        op(:one_hot, (opset < 11) ? positions : positions.wrapped(count), count, op(:index, values, 1), op(:index, values, 0), axis:)
      end

      define "RandomUniform" do |shape:, dtype: 1, seed: nil, low: 0.0, high: 1.0|
        random(:random_uniform, Value.from(shape), Onnx.dtype(dtype), seed, minval: low, maxval: high)
      end

      define "RandomUniformLike" do |x, dtype: nil, seed: nil, low: 0.0, high: 1.0|
        random(:random_uniform, x.shape, dtype ? Onnx.dtype(dtype) : x.dtype, seed, minval: low, maxval: high)
      end

      define "RandomNormal" do |shape:, dtype: 1, seed: nil, mean: 0.0, scale: 1.0|
        random(:random_standard_normal, Value.from(shape), Onnx.dtype(dtype), seed, mean:, stddev: scale)
      end

      define "RandomNormalLike" do |x, dtype: nil, seed: nil, mean: 0.0, scale: 1.0|
        random(:random_standard_normal, x.shape, dtype ? Onnx.dtype(dtype) : x.dtype, seed, mean:, stddev: scale)
      end

      define "Bernoulli" do |x, dtype: nil, seed: nil|
        chances = x.widened
        draws = random(:random_uniform, x.shape, chances.dtype, seed, minval: 0, maxval: 1)
        (draws < chances).cast(dtype ? Onnx.dtype(dtype) : x.dtype)
      end

      define "Multinomial" do |logits, dtype: 6, sample_size: 1, seed: nil|
        Value.of(TensorStream.multinomial(logits.node, sample_size, seed: seed&.to_i, output_dtype: Onnx.dtype(dtype)))
      end

      # The engine refuses a range that points the wrong way, which here is empty.
      def stepped_range(start, limit, step)
        limit = where(step > 0, map(:max, limit, start), map(:min, limit, start))
        ranged = op(:range, start, limit, step, bounded: true, dtype: start.dtype)
        ranged.dims ? ranged : ranged.with_checked_rank(1)
      end

      # For each element of the last two axes, how far it lies above the main diagonal.
      def diagonals(x) = range(0, x.size(-1)) - range(0, x.size(-2)).unsqueeze([1])

      # Never folded, as each run draws anew.
      def random(name, shape, dtype, seed, **options) = Value.of(TensorStream._op(name, shape.node, dtype:, seed: seed&.to_i, **options))
    end
  end
end
