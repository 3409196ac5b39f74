# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Quantized ops, where a real number is `(integer - zero) * scale`. Integer products are exact.
      class Quantization < Importer
        RANGES = {uint8: 0..255, int8: -128..127, uint16: 0..65_535, int16: -32_768..32_767}.freeze

        Quantized = Struct.new(:integers, :scale, :zero)

        define "QuantizeLinear" do |x, scale, zero = nil,
          axis: 1, block_size: 0, output_dtype: 0, saturate: 1, precision: 0|

          dtype = zero&.dtype || type_or(:uint8, output_dtype)
          float_type = type_or(scale.dtype, precision)
          ratio = x.cast(float_type) / spread(scale, x, axis, block_size).cast(float_type)
          quantize(ratio, zero && spread(zero, x, axis, block_size), dtype)
        end

        define "DequantizeLinear" do |x, scale, zero = nil, axis: 1, block_size: 0, output_dtype: 0|
          steps = centred(x, zero && spread(zero, x, axis, block_size), :float32)
          real = steps * spread(scale, x, axis, block_size).cast(:float32)
          real.cast(type_or(scale.dtype, output_dtype))
        end

        define("DynamicQuantizeLinear") { |x| quantize_dynamically(x).to_a }

        define "MatMulInteger" do |a, b, a_zero = nil, b_zero = nil|
          integer_matmul(a, b, a_zero, b_zero)
        end

        define "QLinearMatMul" do |a, a_scale, a_zero, b, b_scale, b_zero, scale, zero|
          factor = per_row(a_scale).cast(:float32) * b_scale.cast(:float32) / scale.cast(:float32)
          sums = integer_matmul(a, b, a_zero, b_zero)
          quantize(sums.cast(:float32) * factor, zero, zero.dtype)
        end

        define "ConvInteger" do |x, w, x_zero = nil, w_zero = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|

          integer_convolution(x, w, x_zero, w_zero, group:, auto_pad:, pads:, strides:, dilations:).cast(:int32)
        end

        define "QLinearConv" do |x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, bias = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|

          sums = integer_convolution(x, w, x_zero, w_zero, group:, auto_pad:, pads:, strides:, dilations:)
          sums += bias.cast(:float64).along(1, x) if bias
          factor = (x_scale * w_scale / scale).along(1, x)
          quantize(sums.cast(:float32) * factor, zero, zero.dtype)
        end

        # Either scale may be a vector with an entry for each column of the result.
        define "com.microsoft.MatMulIntegerToFloat" do |a, b, a_scale, b_scale, a_zero = nil, b_zero = nil, bias = nil|
          dequantize_sums(integer_matmul(a, b, a_zero, b_zero), a_scale * b_scale, bias)
        end

        define "com.microsoft.DynamicQuantizeMatMul" do |x, b, b_scale, b_zero = nil, bias = nil|
          a = quantize_dynamically(x)
          dequantize_sums(integer_matmul(a.integers, b, a.zero, b_zero), a.scale * b_scale, bias)
        end

        private

        # An attribute that names a type, where 0 means the default.
        def type_or(default, code)
          code.zero? ? default : Onnx.dtype(code)
        end

        # A scale or a zero point, shaped to broadcast against `x`. It is for the whole tensor, for each position along
        # `axis`, or for each block of positions.
        def spread(parameter, x, axis, block_size)
          return parameter.take(axis, range(0, x.size(axis)) / block_size) if block_size.positive?
          return parameter.scalar if parameter.dims in [] | [1]

          parameter.along(axis, x)
        end

        # A scale or a zero point of a product's left operand, where a vector has an entry for each row.
        def per_row(parameter)
          is_vector = parameter.dims&.size == 1 && parameter.dims != [1]
          is_vector ? parameter.unsqueeze([1]) : parameter
        end

        def centred(x, zero, dtype)
          zero ? x.cast(dtype) - zero.cast(dtype) : x.cast(dtype)
        end

        # @param ratio [Value] real numbers divided by their scale
        def quantize(ratio, zero, dtype)
          limits = choose(:type, dtype, RANGES)
          rounded = map(:round, ratio.cast(:float32))
          rounded += zero.cast(:float32) if zero
          rounded.clamp(limits.begin, limits.end).cast(dtype)
        end

        # To uint8, over the range of the elements and 0.
        def quantize_dynamically(x)
          low = map(:min, x.reduce(:reduce_min), 0)
          high = map(:max, x.reduce(:reduce_max), 0)
          scale = where(high > low, (high - low) / 255, 1)
          zero = quantize(-low / scale, nil, :uint8)
          Quantized.new(quantize(x / scale, zero, :uint8), scale, zero)
        end

        def dequantize_sums(sums, scale, bias)
          product = sums.cast(scale.dtype) * scale
          bias ? product + bias : product
        end

        # In int32. A vector is a row on the left and a column on the right.
        def integer_matmul(a, b, a_zero, b_zero)
          return integer_matmul(a, b.unsqueeze([1]), a_zero, b_zero).squeeze([-1]) if b.dims&.size == 1
          return integer_matmul(a.unsqueeze([0]), b, a_zero, b_zero).squeeze([-2]) if a.dims&.size == 1

          op(:quantized_mat_mul, a, b, a_zero && per_row(a_zero), b_zero)
        end

        # In float64, which Winograd's rounding never touches.
        def integer_convolution(x, w, x_zero, w_zero, **attributes)
          onnx("Conv", centred(x, x_zero, :float64), centred(w, w_zero&.along(0, w), :float64), **attributes)
        end
      end
    end
  end
end
