# frozen_string_literal: true

require_relative "transformer"

module Pretrained
  # BERT with mean pooling, as in all-MiniLM-L6-v2. Sentences that mean the same get vectors that lie close.
  class SentenceEncoder < Transformer
    DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
    ARCHITECTURE = {"model_type" => "bert", "hidden_act" => "gelu"}.freeze

    def initialize(...)
      super
      @ids = ts.placeholder(:int32, shape: [nil, nil])
      @present = ts.placeholder(:float32, shape: [nil, nil])
      mask = ts.expand_dims(ts.expand_dims((@present - 1.0) * -UNSEEN, 1), 1)
      states = setting("num_hidden_layers").times.reduce(embeddings) { |x, layer| block(x, mask, "encoder.layer.#{layer}") }
      sums = ts.reduce_sum(states * ts.expand_dims(@present, 2), 1)
      @vectors = sums / ts.sqrt(ts.reduce_sum(ts.square(sums), 1, keepdims: true))
    end

    def most_tokens = setting("max_position_embeddings")

    # @param sentences [Array<Array<Integer>>] the token ids of each, of any lengths
    # @return [TensorStreamRs::Tensor] a unit vector for each
    def encode(sentences)
      shortest, longest = sentences.map(&:size).minmax
      raise Error, "There is nothing to encode" unless shortest&.positive?
      raise Error, "A text has #{longest} tokens, and the model takes #{most_tokens}" if longest > most_tokens

      ids = sentences.map { |tokens| tokens + [0] * (longest - tokens.size) }
      present = sentences.map { |tokens| [1.0] * tokens.size + [0.0] * (longest - tokens.size) }
      encode_padded(ids, present)
    end

    # @param ids, present [Array, TensorStreamRs::Tensor] both [sentence, token]; `present` is 0 for padding, and else 1
    def encode_padded(ids, present) = @session.run(@vectors, feed_dict: {@ids => ids, @present => present}, as: :tensor)

    private

    def epsilon = setting("layer_norm_eps")

    def embeddings
      look_up = ->(table, rows) { ts.gather(weight("embeddings.#{table}_embeddings.weight"), rows) }
      places = look_up.call("position", ts.range(0, ts.shape(@ids)[1])) + look_up.call("token_type", 0)
      layer_norm(look_up.call("word", @ids) + places, "embeddings.LayerNorm")
    end

    def block(x, mask, name)
      x = layer_norm(x + dense(attention(x, mask, "#{name}.attention.self"), "#{name}.attention.output.dense"), "#{name}.attention.output.LayerNorm")
      layer_norm(x + dense(ts.nn.gelu(dense(x, "#{name}.intermediate.dense")), "#{name}.output.dense"), "#{name}.output.LayerNorm")
    end

    def attention(x, mask, name)
      heads = setting("num_attention_heads")
      features = setting("hidden_size") / heads
      by_head = ts.concat([ts.shape(@ids), [heads, features]], 0)
      parts = %w[query key value].map { |part| ts.transpose(ts.reshape(dense(x, "#{name}.#{part}"), by_head), [0, 2, 1, 3]) }
      ts.reshape(ts.transpose(attend(*parts, mask, features), [0, 2, 1, 3]), ts.shape(x))
    end

    def dense(x, name) = ts.matmul(x, transposed("#{name}.weight")) + weight("#{name}.bias")

    # The checkpoint has [output, input], and products are a little faster the other way round.
    def transposed(name)
      stored = ts.placeholder(:float32, shape: [nil, nil])
      ts.constant(@session.run(ts.transpose(stored), feed_dict: {stored => take(name)}, as: :tensor))
    end
  end
end
