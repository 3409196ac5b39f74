# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The fused ops that ONNX Runtime's optimiser and quantizer leave in a model.
    class Call
      define("com.microsoft.Gelu") { |x| gelu(x, "none") }
      define("com.microsoft.BiasGelu") { |x, bias| gelu(x + bias, "none") }
      define("com.microsoft.FastGelu") { |x, bias = nil| gelu(bias ? x + bias : x, "tanh") }
      define("com.microsoft.QuickGelu") { |x, alpha: 1.702| swish(x, alpha) }

      define "com.microsoft.SkipLayerNormalization" do |x, skip, scale, offset = nil, bias = nil, epsilon: 1e-12|
        sum = (bias ? x + bias : x) + skip
        [op(:layer_norm, sum, scale, offset || Value.from(0, x.dtype).expand(scale.shape), epsilon:), nil, nil, sum]
      end

      # Either scale may be a vector with an entry for each column of the result.
      define "com.microsoft.MatMulIntegerToFloat" do |a, b, a_scale, b_scale, a_zero = nil, b_zero = nil, bias = nil|
        scaled_product(integer_matmul(a, b, a_zero, b_zero), a_scale * b_scale, bias)
      end

      define "com.microsoft.DynamicQuantizeMatMul" do |x, b, b_scale, b_zero = nil, bias = nil|
        a, a_scale, a_zero = quantize_dynamically(x)
        scaled_product(integer_matmul(a, b, a_zero, b_zero), a_scale * b_scale, bias)
      end

      def scaled_product(sums, scale, bias) = (sums.cast(scale.dtype) * scale).then { |product| bias ? product + bias : product }
    end
  end
end
