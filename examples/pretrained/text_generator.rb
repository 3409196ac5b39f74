# frozen_string_literal: true

require_relative "transformer"

module Pretrained
  # GPT-2 with greedy decoding. One Session#run writes the whole continuation.
  class TextGenerator < Transformer
    DEFAULT = "distilbert/distilgpt2"
    ARCHITECTURE = {"model_type" => "gpt2", "activation_function" => "gelu_new"}.freeze

    def initialize(...)
      super
      @prompt = ts.placeholder(:int32, shape: [nil])
      @count = ts.placeholder(:int32, shape: [])
      empty_cache = [ts.zeros([heads, 0, features])] * (2 * setting("n_layer"))
      # The first iteration reads the whole prompt. Each later one reads only the newest token, and finds the keys and values
      # of the others in the cache.
      _, @written = ts.while_loop(
        ->(_, written, *) { ts.reduce_all(ts.not_equal(written, setting("eos_token_id"))) },
        lambda do |unread, written, *cache|
          token, cache = predict(unread, cache)
          [token, ts.concat([written, token], 0), *cache]
        end,
        [@prompt, ts.zeros([0], dtype: :int32), *empty_cache],
        maximum_iterations: @count
      )
    end

    def most_tokens = setting("n_positions")

    # @param prompt [Array<Integer>, TensorStreamRs::Tensor] token ids
    # @return [Array<Integer>] the `count` tokens that follow, or fewer if the model ends the text
    def generate(prompt, count)
      raise Error, "The prompt is empty" if prompt.size.zero?
      raise Error, "The number of tokens must be positive, not #{count}" unless count.positive?
      if prompt.size + count > most_tokens
        raise Error, "The prompt's #{prompt.size} tokens and #{count} new ones are more than the model's #{most_tokens}"
      end

      @session.run(@written, feed_dict: {@prompt => prompt, @count => count})
    end

    private

    def epsilon = setting("layer_norm_epsilon")

    def heads = setting("n_head")

    def features = setting("n_embd") / heads

    # The likeliest token after `tokens`, and the cache with their keys and values added.
    def predict(tokens, cache)
      known = ts.shape(cache.first)[1]
      total = known + ts.size(tokens)
      positions = ts.range(known, total)
      mask = ts.cast(ts.range(0, total) > ts.expand_dims(positions, 1), :float32) * UNSEEN
      x = ts.gather(weight("wte.weight"), tokens) + ts.gather(weight("wpe.weight"), positions)
      cache = cache.each_slice(2).with_index.flat_map do |earlier, layer|
        x, *grown = block(x, earlier, mask, "h.#{layer}")
        grown
      end
      last = layer_norm(ts.gather(x, ts.shape(tokens) - 1), "ln_f")
      [ts.argmax(ts.matmul(last, weight("wte.weight"), transpose_b: true), 1, output_type: :int32), cache]
    end

    def block(x, earlier, mask, name)
      projected = ts.reshape(dense(layer_norm(x, "#{name}.ln_1"), "#{name}.attn.c_attn"), [-1, 3 * heads, features])
      queries, *fresh = ts.split(ts.transpose(projected, [1, 0, 2]), 3)
      keys, values = earlier.zip(fresh).map { |parts| ts.concat(parts, 1) }
      attended = ts.transpose(attend(queries, keys, values, mask, features), [1, 0, 2])
      x += dense(ts.reshape(attended, [-1, heads * features]), "#{name}.attn.c_proj")
      x += dense(ts.nn.gelu(dense(layer_norm(x, "#{name}.ln_2"), "#{name}.mlp.c_fc"), approximate: true), "#{name}.mlp.c_proj")
      [x, keys, values]
    end

    def dense(x, name) = ts.matmul(x, weight("#{name}.weight")) + weight("#{name}.bias")
  end
end
