# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The fused ops that ONNX Runtime's optimiser leaves in a model. Its quantized ops are with {Quantization}.
      class Microsoft < Importer
        define("com.microsoft.Gelu") { |x| onnx("Gelu", x) }
        define("com.microsoft.BiasGelu") { |x, bias| onnx("Gelu", x + bias) }
        define("com.microsoft.QuickGelu") { |x, alpha: 1.702| onnx("Swish", x, alpha:) }

        define "com.microsoft.FastGelu" do |x, bias = nil|
          x += bias if bias
          onnx("Gelu", x, approximate: "tanh")
        end

        # Outputs 1 and 2 are statistics for training, which are not supported.
        define "com.microsoft.SkipLayerNormalization" do |x, skip, scale, offset = nil, bias = nil, epsilon: 1e-12|
          x += bias if bias
          sum = x + skip
          offset ||= Value.from(0, x.dtype).expand(scale.shape)
          [op(:layer_norm, sum, scale, offset, epsilon:), nil, nil, sum]
        end
      end
    end
  end
end
