# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Products, norms, attention and losses.
      class Layers < Writer
        define :mat_mul do |left, right|
          a, b = promoted(left, right)
          a = swap_last_axes(a) if options[:transpose_a]
          b = swap_last_axes(b) if options[:transpose_b]
          onnx("MatMul", a, b)
        end

        # ONNX Runtime's MatMulInteger takes no zero point for each row.
        define :quantized_mat_mul do |a, b, a_zero, b_zero|
          next onnx("MatMulInteger", a, b, a_zero, b_zero, type: :int32) if a_zero.nil? || a_zero.dims&.all?(1)

          onnx("MatMul", centred(a, a_zero), centred(b, b_zero))
        end

        define(:quantize) { |x, scale, zero| onnx("QuantizeLinear", x, scale, zero, type: zero.dtype) }

        define :dequantize do |integers, scale, zero|
          steps = cast(integers, scale.dtype)
          steps = onnx("Sub", steps, cast(zero, scale.dtype)) if zero
          onnx("Mul", steps, scale)
        end

        define(:softmax) { |x| onnx("Softmax", float(x), axis: options[:axis] || -1) }
        define(:log_softmax) { |x| onnx("LogSoftmax", float(x), axis: options[:axis] || -1) }

        define :layer_norm do |*operands|
          onnx("LayerNormalization", *floats(*operands), axis: -1, epsilon: options[:epsilon])
        end

        define :softmax_cross_entropy_with_logits, :softmax_cross_entropy_with_logits_v2 do |logits, labels|
          cross_entropy(logits, cast(labels, logits.dtype))
        end

        define :sparse_softmax_cross_entropy_with_logits do |logits, labels|
          classes = count_to(length_of(logits, -1))
          one_hot = predicate("Equal", onnx("Unsqueeze", cast(labels, :int64), [-1]), classes)
          cross_entropy(logits, cast(one_hot, logits.dtype))
        end

        # Written out, since opset 18 has no Attention.
        define :attention do |queries, keys, values, mask, dropout_rate|
          raise Unsupported, "it has dropout" if dropout_rate

          if may_share_heads?(queries, keys)
            heads = key_head_of_each_query_head(queries, keys)
            keys = onnx("Gather", keys, heads, axis: -3)
            values = onnx("Gather", values, heads, axis: -3)
          end
          [onnx("MatMul", attention_weights(queries, keys, mask), values)]
        end

        private

        def centred(integers, zero)
          wide = cast(integers, :int32)
          zero ? onnx("Sub", wide, cast(zero, :int32)) : wide
        end

        def swap_last_axes(x)
          rank = x.rank
          return onnx("Einsum", x, equation: "...ij->...ji") unless rank

          onnx("Transpose", x, perm: [*0...rank - 2, rank - 1, rank - 2])
        end

        # @return [Array<Term>] the losses, and their gradients
        def cross_entropy(logits, labels)
          log_probabilities = onnx("LogSoftmax", logits, axis: -1)
          # A label of zero adds nothing, even if its probability is zero too.
          terms = where(predicate("Equal", labels, 0.0), labels, onnx("Mul", labels, log_probabilities))
          losses = onnx("Neg", reduce("ReduceSum", terms, [-1], keepdims: 0))
          gradients = onnx("Sub", onnx("Exp", log_probabilities), labels)
          [losses, gradients]
        end

        # Whether this may be grouped-query attention, which has fewer heads of keys than of queries.
        def may_share_heads?(queries, keys)
          return false if queries.rank! <= 2

          query_heads = queries.dims&.at(-3)
          query_heads.nil? || query_heads != keys.dims&.at(-3)
        end

        def key_head_of_each_query_head(queries, keys)
          query_heads = count_to(length_of(queries, -3))
          # Without heads the result is empty, but a divisor of 0 would still fail.
          onnx("Div", onnx("Mul", query_heads, length_of(keys, -3)), onnx("Max", length_of(queries, -3), 1))
        end

        def attention_weights(queries, keys, mask)
          scores = attention_scores(queries, keys)
          hidden = term(-Float::INFINITY, scores.dtype)
          scores = masked(scores, mask, hidden) if mask
          scores = where(causal_mask(queries, keys), scores, hidden) if options[:causal]
          where(sees_no_key(scores, hidden), term(0, scores.dtype), onnx("Softmax", scores, axis: -1))
        end

        # A mask may hide every key, and so may an infinite input. They are counted, since ONNX Runtime's ReduceMax
        # may skip a NaN.
        def sees_no_key(scores, hidden)
          hidden_count = reduce("ReduceSum", cast(predicate("Equal", scores, hidden), :int32), [-1], keepdims: 1)
          predicate("Equal", hidden_count, cast(length_of(scores, -1), :int32))
        end

        def attention_scores(queries, keys)
          scale = options[:scale] || onnx("Reciprocal", onnx("Sqrt", cast(length_of(queries, -1), queries.dtype)))
          ranked_keys = keys.with_dims(Array.new(queries.rank!))
          onnx("Mul", onnx("MatMul", queries, swap_last_axes(ranked_keys)), scale)
        end

        def masked(scores, mask, hidden)
          (mask.dtype == :boolean) ? where(mask, scores, hidden) : onnx("Add", scores, mask)
        end

        def causal_mask(queries, keys)
          key_positions = count_to(length_of(keys, -2))
          query_positions = onnx("Unsqueeze", count_to(length_of(queries, -2)), [1])
          predicate("LessOrEqual", key_positions, query_positions)
        end
      end
    end
  end
end
