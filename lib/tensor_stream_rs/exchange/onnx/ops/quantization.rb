# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Quantizing and dequantizing (see {Scaling}), and products of integers, which are exact.
      class Quantization < Importer
        include Shared::QuantizedProducts

        Quantized = Struct.new(:integers, :scale, :zero)

        define "QuantizeLinear", "com.microsoft.QuantizeLinear" do |x, scale, zero = nil,
          axis: 1, block_size: 0, output_dtype: 0, saturate: 1, precision: 0|

          type = zero ? Narrow.type_of(zero) : Onnx.narrow_type(output_dtype) || type_or(:uint8, output_dtype)
          precision = type_or(scale.dtype, precision)
          scaling = Scaling.of(x, scale, zero, axis:, block_size:)
          unchanged = x.quantized_again(scaling, type) if x.is_a?(Dequantized) && precision == :float32
          # In an Array, so that the integers keep their own origin.
          [unchanged || scaling.quantize(x, type, precision:)]
        end

        define "DequantizeLinear", "com.microsoft.DequantizeLinear" do |x, scale, zero = nil,
          axis: 1, block_size: 0, output_dtype: 0|

          scaling = Scaling.of(x, scale, zero, axis:, block_size:)
          dequantized = Dequantized.new(x, scaling, type_or(scale.dtype, output_dtype))
          inference_only? ? dequantized : dequantized.real
        end

        define("DynamicQuantizeLinear") { |x| quantize_dynamically(x).to_a }

        define "MatMulInteger" do |a, b, a_zero = nil, b_zero = nil|
          integer_matmul(a, b, a_zero, b_zero)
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
          return default if code.zero?

          (code == BFLOAT16) ? :float32 : Onnx.dtype(code)
        end

        # To uint8, over the range of the elements and 0.
        def quantize_dynamically(x)
          return quantize_in_one_step(x) if inference_only?

          low = map(:min, x.reduce(:reduce_min), 0)
          high = map(:max, x.reduce(:reduce_max), 0)
          scale = where(high > low, (high - low) / 255, 1)
          zero = Scaling.per_tensor(scale, nil).quantize(-low, :uint8)
          Quantized.new(Scaling.per_tensor(scale, zero).quantize(x, :uint8), scale, zero)
        end

        # A pending transpose stays pending, so that images stay NHWC.
        def quantize_in_one_step(x)
          layout = x.layout
          results = outputs(:dynamic_quantize, 3, layout ? layout.to_stored(x) : x)
          integers = results.fetch(0)
          integers = integers.transpose(layout.order) if layout
          Quantized.new(integers, results.fetch(1), results.fetch(2))
        end
      end
    end
  end
end
