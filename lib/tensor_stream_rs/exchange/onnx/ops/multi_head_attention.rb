# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The attention ops that ONNX Runtime's optimiser fuses from transformers. A key that a mask hides gets
      # `mask_filter_value` added to its score.
      class MultiHeadAttention < Importer
        include Shared::Caches
        include Shared::Heads
        include Shared::QuantizedProducts

        # `scale` is nil for the default, and `bias` is added to the scores.
        Scoring = Struct.new(:scale, :causal, :bias)

        # It projects its own queries, keys and values. `past` and the second output stack the keys and the values.
        define "com.microsoft.Attention" do |x, weights, bias = nil, mask = nil, past = nil, score_bias = nil,
          _past_length = nil,
          num_heads:, qkv_hidden_sizes: nil, scale: 0.0, unidirectional: 0, mask_filter_value: -10_000.0,
          do_rotary: 0, rotary_embedding_dim: 0, past_present_share_buffer: 0|

          refuse_settings(do_rotary:, past_present_share_buffer:)
          packed = onnx("MatMul", x, weights)
          packed += bias if bias
          self_attention(packed, past, num_heads, qkv_hidden_sizes) do |keys|
            scoring(scale, unidirectional, score_bias, mask && mask_bias(mask, keys, mask_filter_value))
          end
        end

        define "com.microsoft.QAttention" do |x, weights, bias, x_scale, weight_scale, mask = nil, x_zero = nil,
          weight_zero = nil, past = nil,
          num_heads:, scale: 0.0, unidirectional: 0, mask_filter_value: -10_000.0,
          do_rotary: 0, past_present_share_buffer: 0|

          refuse_settings(do_rotary:, past_present_share_buffer:)
          packed = dequantize_sums(integer_matmul(x, weights, x_zero, weight_zero), x_scale * weight_scale, bias)
          self_attention(packed, past, num_heads, nil) do |keys|
            scoring(scale, unidirectional, nil, mask && mask_bias(mask, keys, mask_filter_value))
          end
        end

        # Its float16 inputs come as they are, so that a cache stays narrow and grows in place.
        define "com.microsoft.MultiHeadAttention" do |query, key = nil, value = nil, bias = nil, mask = nil,
          score_bias = nil, past_keys = nil, past_values = nil, past_length = nil, beams = nil,
          num_heads:, scale: 0.0, unidirectional: 0, mask_filter_value: -10_000.0|

          raise Unsupported, "packed queries, keys or values" unless key && value
          raise Unsupported, "a cache that is shared with its past" if past_length || beams

          queries, keys, values = biased_heads([query, key, value], bias&.widened, num_heads)
          keys = appended(past_keys, keys) if past_keys
          values = appended(past_values, values) if past_values
          hiding = mask && mask_bias(mask, keys, mask_filter_value)
          weighing = scoring(scale, unidirectional, score_bias&.widened, hiding)
          result = if past_keys && inference_only?
            attend_to_cache(queries, keys, values, past_keys, weighing)
          else
            attend(queries, keys.widened, values.widened, past_keys&.size(2), weighing)
          end
          [join_heads(result), keys, values].map { |output| Float16.declared_like(query, output) }
        end

        private

        def refuse_settings(**settings)
          settings.each { |name, value| raise Unsupported, "#{name} = #{value}" unless value.zero? }
        end

        def scoring(scale, unidirectional, *biases)
          Scoring.new(scale.zero? ? nil : scale, unidirectional == 1, biases.compact.reduce(:+))
        end

        # @param packed [Value] the queries, the keys and the values, side by side
        # @yieldparam keys [Value] with the earlier ones
        # @yieldreturn [Scoring]
        def self_attention(packed, past, heads, widths)
          queries, keys, values = biased_heads(outputs(:split, 3, packed, widths || 3, 2), nil, heads)
          if past
            keys = concat([past.row(0), keys], 2)
            values = concat([past.row(1), values], 2)
          end
          result = attend(queries, keys, values, past&.size(3), yield(keys))
          present = op(:stack, keys, values, axis: 0) if output_wanted?(1)
          [join_heads(result), present]
        end

        # Keys and values of rank 4 come from an earlier run, and have their bias already.
        def biased_heads(projections, bias, heads)
          start = Value.from(0)
          projections.map do |x|
            next x if x.rank == 4
            next split_heads(x.widened, heads) unless bias

            own_bias = bias.slice(0, start, start + x.size(2))
            start += x.size(2)
            split_heads(x.widened + own_bias, heads)
          end
        end

        def appended(past, added)
          inference_only? ? append_to_cache(past, added) : concat([past.widened, added.widened], 2)
        end

        # @return [Value] which broadcasts to [batch, heads, queries, keys]
        def mask_bias(mask, keys, filter_value)
          visible = case mask.rank
          when 1 then within_bounds(mask.cast(:int64), keys)
          when 2 then (mask > 0).unsqueeze([1, 2])
          when 3 then (mask > 0).unsqueeze([1])
          else raise Unsupported, "a mask of rank #{mask.rank}"
          end
          where(visible, Value.from(0, :float32), filter_value)
        end

        # @param bounds [Value] where each batch row's keys end; and then, if it has twice as many, where they start
        def within_bounds(bounds, keys)
          batch = keys.size(0)
          ends = bounds.slice(0, 0, batch)
          starts = where(map(:equal, bounds.size(0), batch * 2), bounds.slice(0, -batch), 0)
          positions = range(0, keys.size(2))
          (positions < ends.along(0, keys)) & (positions >= starts.along(0, keys))
        end

        # @param past_length [Value, nil] how many keys come before the first query's
        def attend(queries, keys, values, past_length, scoring)
          bias = scoring.bias
          if scoring.causal && past_length
            query_positions = range(0, queries.size(2)).unsqueeze([1]) + past_length
            bias = where(range(0, keys.size(2)) <= query_positions, bias || Value.from(0, :float32), -Float::INFINITY)
          end
          causal = scoring.causal && past_length.nil?
          op(:attention, queries, keys, values, bias, causal:, scale: scoring.scale).row(0)
        end

        def attend_to_cache(queries, keys, values, past, scoring)
          starts = past.size(2).expand([queries.size(0)]) if scoring.causal
          options = scoring.to_h.slice(:scale, :causal)
          attend_over_cache(queries, keys, values, mask: scoring.bias, starts:, **options)
        end
      end
    end
  end
end
