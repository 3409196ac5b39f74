# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's attention and rotary embeddings.
    class Call
      define "Attention" do |q, k, v, mask = nil, past_keys = nil, past_values = nil, key_counts = nil, is_causal: 0, scale: nil, softcap: 0.0,
        q_num_heads: nil, kv_num_heads: nil, qk_matmul_output_mode: 0, softmax_precision: nil, left_window_size: -1, right_window_size: -1|
        queries, keys, values = split_heads(q, q_num_heads), split_heads(k, kv_num_heads), split_heads(v, kv_num_heads)
        keys, values = concat([past_keys, keys], 2), concat([past_values, values], 2) if past_keys
        offset = past_keys&.size(2) || (key_counts && (key_counts - queries.size(2)).along(0, queries))
        reach = [left_window_size, is_causal.zero? ? right_window_size : 0]
        tiled = softcap.zero? && !wanted?(3)
        # The kernel skips what its own causal mask hides.
        causal = tiled && reach == [-1, 0] && offset.nil?
        bias = attention_bias(queries, keys, mask, visible(queries, keys, offset || 0, causal ? [-1, -1] : reach, key_counts))
        result, stages = if tiled
          [op(:index, op(:attention, queries, keys, values, bias, causal:, scale:), 0)]
        else
          attention_in_stages(queries, keys, values, bias, scale, softcap)
        end
        [(q.rank == 3) ? join_heads(result) : result, keys, values, stages&.fetch(qk_matmul_output_mode)]
      end

      define "RotaryEmbedding" do |x, cosines, sines, positions = nil, interleaved: 0, num_heads: nil, rotary_embedding_dim: 0|
        heads = split_heads(x, num_heads)
        width = rotary_embedding_dim.zero? ? heads.size(3) : Value.from(rotary_embedding_dim)
        angles = ->(table) { (positions ? op(:gather, table, positions, axis: 0) : table).unsqueeze([1]) }
        cos, sin = angles.call(cosines), angles.call(sines)
        a, b = interleaved.zero? ? [heads.slice(3, 0, width / 2), heads.slice(3, width / 2, width)] : [0, 1].map { |first| heads.slice(3, first, width, 2) }
        turned = [cos * a - sin * b, sin * a + cos * b]
        turned = [op(:stack, *turned, axis: 4).reshape([*heads.sizes.first(3), width])] unless interleaved.zero?
        result = concat([*turned, heads.slice(3, width)], 3)
        (x.rank == 3) ? join_heads(result) : result
      end

      def split_heads(x, heads) = (x.rank == 4) ? x : x.reshape([x.size(0), x.size(1), heads, x.size(2) / heads]).transpose([0, 2, 1, 3])

      def join_heads(x) = x.transpose([0, 2, 1, 3]).reshape([x.size(0), x.size(2), x.size(1) * x.size(3)])

      # Which keys each query may see by their positions alone; nil for all.
      def visible(queries, keys, offset, reach, key_counts)
        positions, (left, right) = range(0, keys.size(2)), reach
        ahead = -> { positions - (range(0, queries.size(2)).unsqueeze([1]) + offset) }
        [(ahead.call >= -left if left >= 0), (ahead.call <= right if right >= 0), (positions < key_counts.along(0, queries) if key_counts)].compact.reduce(:&)
      end

      # What is added to the scores. From opset 24, a mask may stop short of the last keys.
      def attention_bias(queries, keys, mask, visible)
        zero, hidden = Value.from(0, queries.dtype), Value.from(-Float::INFINITY, queries.dtype)
        bias = (mask && mask.dtype == :boolean) ? where(mask, zero, hidden) : mask&.cast(queries.dtype)
        bias = padded(bias, Array.new(bias.rank - 1) { [0, 0] } + [[0, keys.size(2) - bias.size(-1)]], hidden) if bias && opset >= 24
        visible ? where(visible, bias || zero, hidden) : bias
      end

      # @return [Array] the result, and the scores as they are, capped, biased and normalised
      def attention_in_stages(queries, keys, values, bias, scale, softcap)
        shared = range(0, queries.size(1)) / (queries.size(1) / keys.size(1))
        keys, values = [keys, values].map { |x| x.cast(queries.dtype).take(1, shared) }
        scores = op(:mat_mul, queries, keys, transpose_b: true) * (scale || map(:sqrt, queries.size(3).cast(queries.dtype)).inverse)
        capped = softcap.zero? ? scores : map(:tanh, scores / softcap) * softcap
        biased = bias ? capped + bias : capped
        sees = biased.reduce(:reduce_max, [-1], keepdims: true) > -Float::INFINITY
        weights = where(sees, op(:softmax, where(sees, biased, 0), axis: -1), 0)
        [op(:mat_mul, weights, values), [scores, capped, biased, weights]]
      end
    end
  end
end
