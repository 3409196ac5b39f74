# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Products, norms, attention and losses.
    class Writer
      define :mat_mul do |*operands|
        a, b = promoted(*operands)
        onnx("MatMul", options[:transpose_a] ? swapped(a) : a, options[:transpose_b] ? swapped(b) : b)
      end

      define(:softmax) { |x| onnx("Softmax", *floats(x), axis: options[:axis] || -1) }
      define(:log_softmax) { |x| onnx("LogSoftmax", *floats(x), axis: options[:axis] || -1) }

      define(:layer_norm) { |*operands| onnx("LayerNormalization", *floats(*operands), axis: -1, epsilon: options[:epsilon]) }

      define :softmax_cross_entropy_with_logits, :softmax_cross_entropy_with_logits_v2 do |logits, labels|
        cross_entropy(logits, cast(labels, logits.dtype))
      end

      define :sparse_softmax_cross_entropy_with_logits do |logits, labels|
        classes = count_to(onnx("Gather", shape_of(logits), -1))
        cross_entropy(logits, cast(test("Equal", onnx("Unsqueeze", cast(labels, :int64), [-1]), classes), logits.dtype))
      end

      define :attention do |queries, keys, values, mask, rate|
        raise Unsupported, "it has dropout" if rate
        raise Unsupported, "its input's rank is unknown" unless queries.rank

        length = ->(x, axis) { onnx("Gather", shape_of(x), axis) }
        if queries.rank > 2 && !(queries.dims[-3] && queries.dims[-3] == keys.dims&.at(-3))
          heads = onnx("Div", count_to(length.call(queries, -3)), onnx("Div", length.call(queries, -3), length.call(keys, -3)))
          keys, values = [keys, values].map { |x| onnx("Gather", x, heads, axis: -3) }
        end
        scale = options[:scale] || onnx("Reciprocal", onnx("Sqrt", cast(length.call(queries, -1), queries.dtype)))
        scores = onnx("Mul", onnx("MatMul", queries, swapped(keys.with_dims(Array.new(queries.rank)))), scale)
        hidden = term(-Float::INFINITY, scores.dtype)
        scores = (mask.dtype == :boolean) ? choose(mask, scores, hidden) : onnx("Add", scores, mask) if mask
        if options[:causal]
          scores = choose(test("LessOrEqual", count_to(length.call(keys, -2)), onnx("Unsqueeze", count_to(length.call(queries, -2)), [1])), scores, hidden)
        end
        weights = onnx("Softmax", scores, axis: -1)
        # A query that sees no key gives zeros.
        weights = choose(test("Equal", reduce("ReduceMax", scores, [-1], true), hidden), term(0, scores.dtype), weights) if mask
        [onnx("MatMul", weights, values)]
      end

      private

      def swapped(x)
        x.rank ? onnx("Transpose", x, perm: [*0...x.rank - 2, x.rank - 1, x.rank - 2]) : onnx("Einsum", x, equation: "...ij->...ji")
      end

      # The losses, and their gradients. A label of zero adds nothing, whatever its probability.
      def cross_entropy(logits, labels)
        scores = onnx("LogSoftmax", logits, axis: -1)
        terms = choose(test("Equal", labels, 0.0), labels, onnx("Mul", labels, scores))
        [onnx("Neg", reduce("ReduceSum", terms, [-1], false)), onnx("Sub", onnx("Exp", scores), labels)]
      end
    end
  end
end
