# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Microsoft's attention for decoders. Each batch row has its own length, and its new keys and values go right
      # after its earlier ones. Its float16 inputs come as they are, so that a cache stays narrow and grows in place.
      class GroupQueryAttention < Importer
        include Shared::Caches
        include Shared::Heads
        include Shared::Padding

        # The queries, keys and values of the new positions, each [batch, positions, heads, width].
        Projections = Struct.new(:queries, :keys, :values)

        # The angles of the new positions, each [batch, positions, 1, width / 2].
        Rotation = Struct.new(:cos, :sin, :width, :interleaved)

        class Rotation
          def up_to(count) = Rotation.new(cos.slice(1, 0, count), sin.slice(1, 0, count), width, interleaved)
        end

        # What decides the weight that a query gives to a key.
        # - `starts`: for each batch row, the position of its first query
        # - `lengths`: for each batch row, how many keys it has; nil if a query sees none after its own
        # - `window`: how many keys a query sees, its own included; nil for all
        # - `sinks`: for each head, a score that takes its share of the softmax, and has no value
        Scoring = Struct.new(:starts, :lengths, :window, :scale, :softcap, :bias, :sinks, keyword_init: true)

        define "com.microsoft.GroupQueryAttention" do |query, key, value, past_keys, past_values, last_positions, total,
          cosines = nil, sines = nil, positions = nil, bias = nil, sinks = nil, key_scale = nil, value_scale = nil,
          query_norm = nil, key_norm = nil, query_lengths = nil,
          num_heads:, kv_num_heads:, scale: 0.0, softcap: 0.0, causal: 1, local_window_size: -1, smooth_softmax: 0,
          do_rotary: 0, rotary_interleaved: 0, qk_norm_epsilon: nil, q_norm_epsilon: nil, k_norm_epsilon: nil,
          qk_output: 0, sliding_window_cache: 0, k_quant_type: "NONE", v_quant_type: "NONE", kv_cache_bit_width: 0|

          is_quantized = key_scale || value_scale || [k_quant_type, v_quant_type].any? { |type| type != "NONE" }
          raise Unsupported, "a quantized cache" if is_quantized
          check_windowed_cache(sliding_window_cache)
          raise Unsupported, "local_window_size = 0" if local_window_size.zero?
          raise Unsupported, "query_seqlens" if query_lengths
          raise Unsupported, "norms of its queries and keys" if query_norm || key_norm

          lengths = last_positions.reshape([-1]).cast(:int64) + 1
          starts = starts_of(query, lengths)
          unless do_rotary.zero?
            positions = rotary_positions(positions, starts, query.size(1), total.scalar)
            rotation = rotation_at(positions, cosines, sines, rotary_interleaved == 1)
          end
          added = if key && value
            project(query, key, value, num_heads, kv_num_heads, rotation)
          else
            unpack(query, num_heads, kv_num_heads, rotation)
          end

          # A layer that reads another layer's cache has no new keys.
          kept = key ? starts_of(key, lengths) : starts
          keys = appended(past_keys, added.keys, kept, total.scalar, query.dtype)
          values = appended(past_values, added.values, kept, total.scalar, query.dtype)
          scoring = Scoring.new(
            starts:,
            lengths: (lengths if causal.zero?),
            window: (local_window_size if local_window_size.positive?),
            scale: (scale unless scale.zero?),
            softcap:,
            bias: bias && padded_to_keys(bias.widened, keys),
            sinks: sinks&.widened || (Value.from([0], :float32) if smooth_softmax == 1)
          )
          result = join_heads(attend(added.queries.transpose(SWAP_HEADS), keys, values, scoring))
          [Float16.declared_like(query, result), keys, values]
        end

        private

        # A cache that may evict what has left the window grows here like any other, which gives the same attention.
        # A past that has lost positions elsewhere is too short for its starts, and only `cache_append` refuses that.
        def check_windowed_cache(setting)
          return if setting.zero? || (setting == 1 && inference_only?)

          raise Unsupported, "sliding_window_cache = #{setting}"
        end

        def project(query, key, value, heads, key_heads, rotation)
          keys = by_head(key, key_heads)
          queries = turned(by_head(query, heads), rotation)
          Projections.new(queries, turned(keys, rotation&.up_to(keys.size(1))), by_head(value, key_heads))
        end

        def by_head(x, heads) = split_heads(x.widened, heads).transpose(SWAP_HEADS)

        # `query` holds all three. Rotating them all at once takes half the nodes, though the values do not need it.
        def unpack(query, heads, key_heads, rotation)
          packed = by_head(query, heads + 2 * key_heads)
          all_turned = turned(packed, rotation)
          values_start = heads + key_heads
          keys = all_turned.slice(2, heads, values_start)
          Projections.new(all_turned.slice(2, 0, heads), keys, packed.slice(2, values_start))
        end

        # Where each batch row's new positions start. In a first prompt, a row that is padded at its end is shorter than
        # they are.
        def starts_of(x, lengths) = map(:max, lengths - x.size(1), 0)

        # Of the positions that are given for a first prompt, only the very first counts.
        # @return [Value] of shape [batch, positions]
        def rotary_positions(given, starts, count, total)
          offsets = range(0, count)
          return starts.unsqueeze([1]) + offsets unless given

          is_first_prompt = map(:equal, total.cast(:int64), count)
          where(is_first_prompt, given.row(0).row(0) + offsets, given.slice(1, 0, count))
        end

        def rotation_at(positions, cosines, sines, interleaved)
          raise FormatError, "it has do_rotary, but no tables of angles" unless cosines && sines

          for_any_head = positions.unsqueeze([2])
          cos = op(:gather, cosines, for_any_head, axis: 0).widened
          sin = op(:gather, sines, for_any_head, axis: 0).widened
          Rotation.new(cos, sin, cosines.size(1) * 2, interleaved)
        end

        def turned(heads, rotation)
          return heads unless rotation

          rotated(heads, rotation.width, rotation.cos, rotation.sin, interleaved: rotation.interleaved)
        end

        # Each batch row keeps `starts` positions of its past, then has the new ones, and then zeros.
        # @return [Value] of shape [batch, heads, positions, width], with at least `total` positions
        def appended(past, projection, starts, total, dtype)
          added = projection.transpose(SWAP_HEADS)
          past ||= added.slice(2, 0, 0).cast(dtype)
          return append_to_cache(past, added, starts:, total:) if inference_only?

          gather_cache(past, added.cast(dtype), starts, total.cast(:int64))
        end

        # {#appended} by ordinary ops. Each position is picked from the past, the new ones, or a last one of zeros.
        def gather_cache(past, added, starts, total)
          sources = position_major(padded(concat([past, added], 2), [[0, 0], [0, 0], [0, 1], [0, 0]]))
          batch = added.size(0)
          places = range(0, map(:max, past.size(2), total)).unsqueeze([1])
          among_added = map(:min, places - starts, added.size(2))
          picked = where(places < starts, places, among_added + past.size(2))
          rows = sources.reshape([sources.size(0) * batch, added.size(1), added.size(3)])
          op(:gather, rows, picked * batch + range(0, batch), axis: 0).transpose(FROM_STORED)
        end

        # A cache may have room beyond the total length, which the bias does not cover.
        def padded_to_keys(bias, keys)
          padded(bias, [[0, 0], [0, 0], [0, 0], [0, keys.size(2) - bias.size(3)]])
        end

        def attend(queries, keys, values, scoring)
          suits_kernel = scoring.softcap.zero? && scoring.sinks.nil? && scoring.lengths.nil?
          return attend_step_by_step(queries, keys, values, scoring) unless suits_kernel && inference_only?

          options = scoring.to_h.slice(:starts, :scale, :window)
          attend_over_cache(queries, keys, values, mask: scoring.bias, causal: true, **options)
        end

        def attend_step_by_step(queries, keys, values, scoring)
          scores = scaled_scores(queries, for_each_query_head(keys, queries), scoring.scale)
          scores = soft_capped(scores, scoring.softcap)
          scores += scoring.bias if scoring.bias
          scores = where(visible(queries, keys, scoring), scores, -Float::INFINITY)
          op(:mat_mul, softmax_with_sinks(scores, scoring.sinks), for_each_query_head(values, queries))
        end

        # @return [Value] booleans that broadcast to [batch, heads, queries, keys]
        def visible(queries, keys, scoring)
          key_positions = range(0, keys.size(2))
          return key_positions < scoring.lengths.along(0, queries) if scoring.lengths

          query_positions = scoring.starts.along(0, queries) + range(0, queries.size(2)).unsqueeze([1])
          age = query_positions - key_positions
          scoring.window ? (age >= 0) & (age < scoring.window) : age >= 0
        end

        def softmax_with_sinks(scores, sinks)
          return op(:softmax, scores, axis: -1) unless sinks

          column = sinks.along(1, scores).expand([*scores.sizes.first(3), 1])
          op(:softmax, concat([scores, column], 3), axis: -1).slice(3, 0, -1)
        end
      end
    end
  end
end
