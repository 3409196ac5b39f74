# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's quantized ops. Integer products are taken in floats that are wide enough to hold them exactly.
    class Call
      # float32 holds every integer up to this.
      LARGEST_EXACT = 2**24

      define "QuantizeLinear" do |x, scale, zero = nil, axis: 1, block_size: 0, output_dtype: 0, saturate: 1, precision: 0|
        dtype = zero&.dtype || (output_dtype.zero? ? :uint8 : Onnx.dtype(output_dtype))
        real = precision.zero? ? scale.dtype : Onnx.dtype(precision)
        quantized(x.cast(real) / spread(scale, x, axis, block_size).cast(real), zero && spread(zero, x, axis, block_size), dtype)
      end

      define "DequantizeLinear" do |x, scale, zero = nil, axis: 1, block_size: 0, output_dtype: 0|
        real = centred(x, zero && spread(zero, x, axis, block_size)) * spread(scale, x, axis, block_size).cast(:float32)
        real.cast(output_dtype.zero? ? scale.dtype : Onnx.dtype(output_dtype))
      end

      define("DynamicQuantizeLinear") { |x| quantize_dynamically(x) }

      define("MatMulInteger") { |a, b, a_zero = nil, b_zero = nil| integer_matmul(a, b, a_zero, b_zero).cast(:int32) }

      define "QLinearMatMul" do |a, a_scale, a_zero, b, b_scale, b_zero, scale, zero|
        factor = [per_row(a_scale), b_scale].map { |term| term.cast(:float32) }.reduce(:*) / scale.cast(:float32)
        quantized(integer_matmul(a, b, a_zero, b_zero).cast(:float32) * factor, zero, zero.dtype)
      end

      define "ConvInteger" do |x, w, x_zero = nil, w_zero = nil, group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|
        integer_convolution(x, w, x_zero, w_zero, group, window(auto_pad:, pads:, strides:, dilations:)).cast(:int32)
      end

      define "QLinearConv" do |x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, bias = nil, group: 1, kernel_shape: nil, auto_pad: "NOTSET",
        pads: nil, strides: nil, dilations: nil|
        sums = integer_convolution(x, w, x_zero, w_zero, group, window(auto_pad:, pads:, strides:, dilations:))
        sums += bias.cast(:float64).along(1, x) if bias
        quantized(sums.cast(:float32) * (x_scale * w_scale / scale).along(1, x), zero, zero.dtype)
      end

      # A scale or a zero point, laid out against `x`.
      def spread(parameter, x, axis, block_size)
        return parameter.take(axis, range(0, x.size(axis)) / block_size) if block_size.positive?

        (parameter.dims in [] | [1]) ? parameter.scalar : parameter.along(axis, x)
      end

      def centred(x, zero, dtype = :float32) = zero ? x.cast(dtype) - zero.cast(dtype) : x.cast(dtype)

      def quantized(ratio, zero, dtype)
        low, high = choose(:type, dtype, uint8: [0, 255], int8: [-128, 127], uint16: [0, 65535], int16: [-32768, 32767])
        rounded = map(:round, ratio.cast(:float32))
        (zero ? rounded + zero.cast(:float32) : rounded).clamp(low, high).cast(dtype)
      end

      def quantize_dynamically(x)
        low, high = map(:min, x.reduce(:reduce_min), 0), map(:max, x.reduce(:reduce_max), 0)
        scale = where(high > low, (high - low) / 255, 1)
        zero = quantized(-low / scale, nil, :uint8)
        [quantized(x / scale, zero, :uint8), scale, zero]
      end

      def per_row(parameter) = (parameter&.dims&.size == 1 && parameter.dims != [1]) ? parameter.unsqueeze([1]) : parameter

      def integer_matmul(a, b, a_zero, b_zero)
        is_known = b.constant && (b_zero.nil? || b_zero.constant)
        dtype = (is_known && largest_column_sum(b, b_zero) * 255 <= LARGEST_EXACT) ? :float32 : :float64
        matmul(centred(a, per_row(a_zero), dtype), centred(b, b_zero, dtype))
      end

      # Of the sizes of constant weights. It is run in a graph of its own, which the model does not keep.
      def largest_column_sum(weights, zero)
        graph = TensorStream::Graph.new
        graph.numerics = :tensorflow
        graph.as_default do
          sizes = map(:abs, centred(Value.constant(weights.constant), zero && Value.constant(zero.constant)))
          largest = sizes.reduce(:sum, [(weights.rank > 1) ? -2 : 0]).reduce(:reduce_max)
          return TensorStream::Session.new(:rust_evaluator).run(largest.node)
        end
      end

      # In float64, which Winograd's rounding never touches.
      def integer_convolution(x, w, x_zero, w_zero, group, options)
        convolve(centred(x, x_zero, :float64), centred(w, w_zero&.along(0, w), :float64), nil, group, options)
      end
    end
  end
end
