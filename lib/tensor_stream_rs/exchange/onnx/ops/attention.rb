# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Attention and rotary embeddings. Inside, tensors are [batch, heads, positions, width].
      class Attention < Importer
        include Shared::Caches
        include Shared::Heads
        include Shared::Padding

        # How many positions a query sees to each side of its own; nil for all.
        Window = Struct.new(:left, :right)
        UNLIMITED = Window.new(nil, nil).freeze
        CAUSAL = Window.new(nil, 0).freeze

        define "Attention" do |q, k, v, mask = nil, past_keys = nil, past_values = nil, key_counts = nil,
          is_causal: 0, scale: nil, softcap: 0.0, q_num_heads: nil, kv_num_heads: nil, qk_matmul_output_mode: 0,
          softmax_precision: nil, left_window_size: -1, right_window_size: -1|

          queries = split_heads(q, q_num_heads)
          present_keys = present(past_keys, k, kv_num_heads)
          present_values = present(past_values, v, kv_num_heads)
          keys = present_keys.widened
          values = present_values.widened

          offset = query_offset(queries, past_keys, key_counts)
          window = window(left_window_size, is_causal.zero? ? right_window_size : 0)
          # The engine's kernel neither caps the scores nor gives them. It skips what its own causal mask hides.
          use_kernel = softcap.zero? && !output_wanted?(3)
          cached = use_kernel && key_counts.nil? && cache?(present_keys) && cache?(present_values)
          causal = use_kernel && window == CAUSAL && (offset.nil? || cached)
          visible = position_mask(queries, keys, offset: offset || 0, window: causal ? UNLIMITED : window, key_counts:)
          bias = score_bias(queries, keys, mask, visible)

          if cached
            starts = Value.from(offset || 0).expand([queries.size(0)]) if causal
            result = attend_over_cache(queries, present_keys, present_values, mask: bias, starts:, causal:, scale:)
          elsif use_kernel
            result = op(:attention, queries, keys, values, bias, causal:, scale:).row(0)
          else
            stages = score_stages(queries, for_each_query_head(keys, queries), bias, scale, softcap)
            result = op(:mat_mul, stages.last, for_each_query_head(values, queries))
            scores = stages.fetch(qk_matmul_output_mode)
          end
          [shaped_like(q, result), present_keys, present_values, scores]
        end

        define "RotaryEmbedding" do |x, cosines, sines, positions = nil,
          interleaved: 0, num_heads: nil, rotary_embedding_dim: 0|

          heads = split_heads(x, num_heads)
          width = rotary_embedding_dim.zero? ? heads.size(3) : Value.from(rotary_embedding_dim)
          cos = at_positions(cosines, positions)
          sin = at_positions(sines, positions)
          shaped_like(x, rotated(heads, width, cos, sin, interleaved: !interleaved.zero?))
        end

        # `positions` may be only the first one. An input of rank 3 has heads as wide as the tables say, unless only a
        # part of each is rotated.
        define "com.microsoft.RotaryEmbedding" do |x, positions, cosines, sines,
          interleaved: 0, num_heads: 0, rotary_embedding_dim: 0, scale: 1.0, is_packed_batching: 0|

          raise Unsupported, "scale = #{scale}" unless scale == 1
          raise Unsupported, "is_packed_batching = #{is_packed_batching}" unless is_packed_batching.zero?

          positions = (range(0, x.size(-2)) + positions.scalar).unsqueeze([0]) if positions.rank < 2
          num_heads = x.size(2) / (cosines.size(1) * 2) if x.rank == 3 && rotary_embedding_dim.zero?
          onnx("RotaryEmbedding", x, cosines, sines, positions, interleaved:, num_heads:, rotary_embedding_dim:)
        end

        private

        # The keys or the values of all positions.
        def present(past, x, heads)
          return x if past.nil? && cache?(x)

          added = split_heads(x.widened, heads)
          return added unless past

          cache?(past) ? append_to_cache(past, added) : concat([past.widened, added], 2)
        end

        def cache?(x)
          held = as_held(x)
          inference_only? && held.layout&.order == FROM_STORED && %i[float16 float32].include?(held.dtype)
        end

        # Joins the heads of `result` again if `input` had them joined.
        def shaped_like(input, result)
          (input.rank == 3) ? join_heads(result) : result
        end

        # The position among the keys of the first query; nil if there are no earlier keys.
        def query_offset(queries, past_keys, key_counts)
          return past_keys.size(2) if past_keys

          (key_counts - queries.size(2)).along(0, queries) if key_counts
        end

        # ONNX writes -1 for no limit.
        def window(left, right)
          Window.new(left.negative? ? nil : left, right.negative? ? nil : right)
        end

        # A boolean [queries, keys] mask, or nil if every key is visible.
        def position_mask(queries, keys, offset:, window:, key_counts:)
          return if window == UNLIMITED && key_counts.nil?

          key_positions = range(0, keys.size(2))
          query_positions = range(0, queries.size(2)).unsqueeze([1]) + offset
          distance = key_positions - query_positions

          conditions = []
          conditions << (distance >= -window.left) if window.left
          conditions << (distance <= window.right) if window.right
          conditions << (key_positions < key_counts.along(0, queries)) if key_counts
          conditions.reduce(:&)
        end

        # What is added to the scores, or nil for nothing.
        def score_bias(queries, keys, mask, visible)
          zero = Value.from(0, queries.dtype)
          hidden = Value.from(-Float::INFINITY, queries.dtype)
          if mask
            bias = (mask.dtype == :boolean) ? where(mask, zero, hidden) : mask.cast(queries.dtype)
            bias = padded_to_keys(bias, keys, hidden) if opset >= 24
          end
          visible ? where(visible, bias || zero, hidden) : bias
        end

        # From opset 24, a mask may stop short of the last keys.
        def padded_to_keys(bias, keys, hidden)
          unchanged = Array.new(bias.rank - 1) { [0, 0] }
          padded(bias, [*unchanged, [0, keys.size(2) - bias.size(-1)]], hidden)
        end

        # @return [Array<Value>] the scores as they are, then capped, biased and normalised, as `qk_matmul_output_mode`
        #   numbers them
        def score_stages(queries, keys, bias, scale, softcap)
          scores = scaled_scores(queries, keys, scale)
          capped = soft_capped(scores, softcap)
          biased = bias ? capped + bias : capped
          # A query that sees no key gives zeros.
          sees_a_key = biased.reduce(:reduce_max, [-1], keepdims: true) > -Float::INFINITY
          weights = where(sees_a_key, op(:softmax, where(sees_a_key, biased, 0), axis: -1), 0)
          [scores, capped, biased, weights]
        end

        # The rows of a table of angles, with an axis for the heads.
        def at_positions(table, positions)
          table = op(:gather, table, positions, axis: 0) if positions
          table.unsqueeze([1])
        end
      end
    end
  end
end
