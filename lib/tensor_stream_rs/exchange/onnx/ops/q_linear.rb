# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops from quantized integers to quantized integers, as ONNX Runtime's quantizer writes them in its QOperator
      # format. Each tensor comes with its scale and its zero point.
      class QLinear < Importer
        include Shared::QuantizedProducts

        define "QLinearMatMul" do |a, a_scale, a_zero, b, b_scale, b_zero, scale, zero|
          factor = per_row(a_scale).cast(:float32) * b_scale.cast(:float32) / scale.cast(:float32)
          steps = dequantize_sums(integer_matmul(a, b, a_zero, b_zero), factor)
          Scaling.new(scale, zero, nil, nil).round(steps, zero.dtype)
        end

        # Without a scale for its result, that is float32.
        define "com.microsoft.QGemm" do |a, a_scale, a_zero, b, b_scale, b_zero = nil, bias = nil,
          scale = nil, zero = nil, alpha: 1.0, trans_a: 0, trans_b: 0|

          a = a.transpose([1, 0]) unless trans_a.zero?
          b = b.transpose([1, 0]) unless trans_b.zero?
          sums = integer_matmul(a, b, a_zero, b_zero)
          factor = a_scale * alpha * b_scale
          next scaled_sums(sums, bias, factor) unless scale

          Scaling.per_tensor(scale, zero).round(scaled_sums(sums, bias, factor / scale), (zero || a).dtype)
        end

        {QLinearAdd: :add, QLinearMul: :mul}.each do |name, operation|
          define "com.microsoft.#{name}" do |a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = nil|
            result = map(operation, real(a, a_scale, a_zero), real(b, b_scale, b_zero))
            quantized(result, scale, zero, a.dtype)
          end
        end

        define "com.microsoft.QLinearWhere" do |condition, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero|
          quantized(where(condition, real(a, a_scale, a_zero), real(b, b_scale, b_zero)), scale, zero, a.dtype)
        end

        define "com.microsoft.QLinearConcat" do |scale, zero, *triples, axis:|
          parts = triples.each_slice(3).map { |x, x_scale, x_zero| real(x, x_scale, x_zero) }
          quantized(concat(parts, axis), scale, zero, zero.dtype)
        end

        define "com.microsoft.QLinearSigmoid" do |x, x_scale, x_zero, scale, zero = nil|
          quantized(onnx("Sigmoid", real(x, x_scale, x_zero)), scale, zero, x.dtype)
        end

        define "com.microsoft.QLinearLeakyRelu" do |x, x_scale, x_zero, scale, zero = nil, alpha: 0.01|
          quantized(onnx("LeakyRelu", real(x, x_scale, x_zero), alpha:), scale, zero, x.dtype)
        end

        # `opset` is that of the Softmax that it stands for. Before 13, a row is all the axes from `axis` on.
        define "com.microsoft.QLinearSoftmax" do |x, x_scale, x_zero, scale, zero, opset:, axis: -1|
          scores = real(x, x_scale, x_zero)
          chances = if opset < 13
            op(:softmax, onnx("Flatten", scores, axis:), axis: 1).reshape(x.shape)
          else
            op(:softmax, scores, axis:)
          end
          quantized(chances, scale, zero, x.dtype)
        end

        define "com.microsoft.QLinearGlobalAveragePool" do |x, x_scale, x_zero, scale, zero, channels_last: 0|
          means = with_channels_first(real(x, x_scale, x_zero), channels_last) do |images|
            onnx("GlobalAveragePool", images)
          end
          quantized(means, scale, zero, x.dtype)
        end

        define "com.microsoft.QLinearAveragePool" do |x, x_scale, x_zero, scale, zero = nil, kernel_shape:,
          auto_pad: "NOTSET", pads: nil, strides: nil, ceil_mode: 0, count_include_pad: 0, channels_last: 0|

          means = with_channels_first(real(x, x_scale, x_zero), channels_last) do |images|
            onnx("AveragePool", images, kernel_shape:, auto_pad:, pads:, strides:, ceil_mode:, count_include_pad:)
          end
          quantized(means, scale, zero, x.dtype)
        end

        private

        def real(integers, scale, zero) = Scaling.per_tensor(scale, zero).dequantize(integers)

        def quantized(x, scale, zero, dtype) = Scaling.per_tensor(scale, zero).quantize(x, dtype)

        def with_channels_first(x, channels_last)
          return yield(x) if channels_last.zero?

          yield(x.move_axis(-1, 1)).move_axis(1, -1)
        end
      end
    end
  end
end
