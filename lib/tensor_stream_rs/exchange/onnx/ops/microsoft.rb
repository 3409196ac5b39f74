# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The fused ops that ONNX Runtime's optimiser leaves in a model. Its products, attention and quantized ops
      # are in other families.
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

        define "com.microsoft.SkipSimplifiedLayerNormalization" do |x, skip, scale, bias = nil, epsilon: 1e-12|
          x += bias if bias
          sum = x + skip
          [onnx("RMSNormalization", sum, scale, epsilon:), nil, nil, sum]
        end

        # BERT's embeddings. float16 tables come as they are, and so stay narrow.
        define "com.microsoft.EmbedLayerNormalization" do |ids, segments, word_table, position_table, segment_table,
          scale, offset, mask = nil, positions = nil, epsilon: 1e-12, mask_index_type: 1|

          sum = embedding(word_table, ids) + embedding(position_table, positions || range(0, ids.size(1)))
          sum += embedding(segment_table, segments) if segments
          result = op(:layer_norm, sum, scale.widened, offset.widened, epsilon:)
          [result, token_counts(ids, mask), sum].map { |output| Float16.declared_like(word_table, output) }
        end

        # Its inputs are the ids, the segments, five quantized weights, the mask, five scales and five zero points.
        define "com.microsoft.QEmbedLayerNormalization" do |ids, segments, *others, epsilon: 1e-12|
          raise FormatError, "it has #{others.size + 2} inputs, not 18" unless others.size == 16

          weights = others[0, 5].zip(others[6, 5], others[11, 5]).map do |integers, scale, zero|
            Dequantized.new(integers, Scaling.per_tensor(scale, zero), :float32) if integers
          end
          result = onnx("com.microsoft.EmbedLayerNormalization", ids, segments, *weights, epsilon:)
          [result, token_counts(ids, others[5])]
        end

        private

        # How many tokens of each row the mask keeps; zeros if there is none.
        def token_counts(ids, mask)
          kept = mask ? map(:equal, mask, 1).cast(:int32) : ids * 0
          kept.reduce(:sum, [1])
        end

        def embedding(table, ids)
          rows = table.is_a?(Dequantized) ? table.gather(0, ids) : op(:gather, table, ids, axis: 0)
          rows.widened
        end
      end
    end
  end
end
