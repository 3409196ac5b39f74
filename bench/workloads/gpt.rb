# frozen_string_literal: true

require_relative "../harness/real_model"

module Bench
  class Gpt < RealModel
    LAYERS_IN_BLOCK = 6

    row "gpt", "GPT, 4 layers of width 256, 128 tokens, batch 8",
      sizes: {batch: 8, tokens: 128, width: 256, heads: 4, depth: 4, words: 2000}, target: 0.7,
      other_sizes: {wider: {batch: 4, tokens: 192, width: 384, heads: 6, depth: 2}, deeper: {batch: 12, tokens: 100, width: 160, heads: 5, depth: 6}}
    row "long_gpt", "long GPT, 2 layers of width 128, 1,024 tokens, batch 2",
      sizes: {batch: 2, tokens: 1024, width: 128, heads: 4, depth: 2, words: 256}, target: 0.65,
      other_sizes: {wider: {batch: 1, tokens: 2048, width: 192, heads: 3, depth: 1}, deeper: {batch: 3, tokens: 700, width: 96, depth: 3}}

    def layers
      raise Error, "#{sizes[:heads]} heads do not divide a width of #{width}" unless (width % sizes[:heads]).zero?

      tables = sizes.values_at(:words, :tokens).map { |rows| uniform([rows, width]) }
      blocks = Array.new(sizes[:depth]) do
        [norm_layer(width), layer(width, 3 * width), layer(width, width), norm_layer(width), layer(width, 4 * width), layer(4 * width, width)]
      end
      [tables, *blocks.flatten(1), norm_layer(width), layer(width, sizes[:words])]
    end

    def batch = Array.new(2) { indices(sizes.values_at(:batch, :tokens), sizes[:words]) }

    def loss(((words, positions), *blocks, norm, output), x, y)
      embedded = ts.nn.embedding_lookup(words, x) + positions
      hidden = blocks.each_slice(LAYERS_IN_BLOCK).reduce(embedded) { |input, layers| block(input, layers) }
      sparse_cross_entropy(dense(ts.nn.layer_norm(hidden, *norm), output), y)
    end

    def flops = flops_with(keys: sizes[:tokens])

    # On average, the causal mask hides half of the keys.
    def useful_flops = flops_with(keys: (sizes[:tokens] + 1) / 2.0)

    private

    # For each token, a block has dense layers of 12 square matrices in all, and attention's two products.
    def flops_with(keys:)
      batch, tokens, depth, words = sizes.values_at(:batch, :tokens, :depth, :words)
      6 * batch * tokens * width * (depth * (12 * width + 2 * keys) + words)
    end

    def width = sizes[:width]

    def block(x, (attention_norm, projection, merge, mlp_norm, widen, narrow))
      x += dense(attend(dense(ts.nn.layer_norm(x, *attention_norm), projection)), merge)
      x + dense(ts.nn.gelu(dense(ts.nn.layer_norm(x, *mlp_norm), widen)), narrow)
    end

    def attend(projected)
      tokens, heads = sizes.values_at(:tokens, :heads)
      q, k, v = ts.split(projected, 3, axis: 2).map do |part|
        ts.transpose(ts.reshape(part, [-1, tokens, heads, width / heads]), [0, 2, 1, 3])
      end
      ts.reshape(ts.transpose(ts.nn.scaled_dot_product_attention(q, k, v, causal: true), [0, 2, 1, 3]), [-1, tokens, width])
    end
  end
end
