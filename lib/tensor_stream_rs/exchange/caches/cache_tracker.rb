# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Follows a decoder's caches through its nodes, so that they grow in place and are read where they lie.
    #
    # Each node that reads one still gets its ordinary result, and this notes what that is: a {CacheView} or
    # {CachedScores}. Only the ends are replaced: the Concat that appends, a Shape, and the product that finishes the
    # attention. The nodes between them then run only if something else needs them.
    class CacheTracker
      include Building
      include Shared::Caches

      FLOATS = %i[float16 float32].freeze

      def initialize
        @meanings = {}.compare_by_identity
        @attention = CachedAttention.new
      end

      # @param stored [Value] a position-major cache
      # @return [Value] the cache as the file has it
      def add_past(stored)
        past = stored.transpose(FROM_STORED)
        note(past, CacheView.of(past, past.size(0)))
      end

      # @param attributes [Hash] as the node's rule takes them
      # @yieldreturn [Array] the results of that rule
      # @return [Array] the node's results
      def follow(node, inputs, attributes)
        return yield if inputs.none? { |input| @meanings.key?(input) }

        replacement = replacement_for(node.op, inputs, attributes)
        return [replacement] if replacement

        results = yield
        meaning = meaning_after(node, inputs, attributes)
        note(results.fetch(0), meaning) if meaning
        results
      end

      # Chooses between the results of two branches in the stored order, if one of them is a cache.
      # @yield [if_true, if_false] chooses between two Values
      # @return [Value, nil]
      def choose(if_true, if_false)
        branches = [if_true, if_false]
        cache = branches.filter_map { |value| view(value) }.find(&:whole?)&.cache
        return unless cache && if_true.dtype == if_false.dtype && branches.all? { |value| value.dims&.size == 4 }

        stored = branches.map do |value|
          own_view = view(value)
          position_major(own_view&.whole? ? own_view.cache : value).cast(cache.dtype)
        end
        chosen = yield(stored.fetch(0), stored.fetch(1)).transpose(FROM_STORED)
        (chosen.dtype == if_true.dtype) ? chosen : typed_like(if_true, chosen.widened)
      end

      private

      def note(value, meaning)
        @meanings[value] = meaning
        value
      end

      def view(value)
        meaning = @meanings[value]
        meaning if meaning.is_a?(CacheView)
      end

      def scores(value)
        meaning = @meanings[value]
        meaning if meaning.is_a?(CachedScores)
      end

      def typed_like(model, result) = (model.dtype == :float16) ? Unrounded.new(result) : result

      def replacement_for(op, inputs, attributes)
        case [op, inputs]
        in ["Concat", [past, added]] then appended(past, added) if [2, -2].include?(attributes[:axis])
        in ["Shape", [x]] then shape_of(x, attributes)
        in ["MatMul", [weights, values]] then attended(weights, values)
        else nil
        end
      end

      def appended(past, added)
        past_view = view(past)
        return unless past_view&.whole? && added.dtype == past.dtype && [nil, 4].include?(added.dims&.size)
        # A float16 cache would round what the file keeps in float32.
        return if past.dtype == :float32 && past_view.cache.dtype == :float16

        present = append_to_cache(past, added)
        note(present, CacheView.of(as_held(present), added.length(0)))
      end

      def shape_of(x, attributes)
        sizes = view(x)&.sizes
        return unless sizes

        axes = Inference::Dims.stride(sizes.size, attributes[:start] || 0, attributes[:end] || sizes.size, 1)
        Value.vector(axes.map { |axis| sizes.fetch(axis) })
      end

      def attended(weights, values)
        softmax = scores(weights)
        cache_view = view(values)
        result = @attention.build(softmax, cache_view) if softmax && cache_view
        typed_like(values, result) if result
      end

      def meaning_after(node, inputs, attributes)
        case [node.op, inputs]
        in ["Cast", [x]] then @meanings[x] if FLOATS.include?(Onnx.dtype(attributes[:to])) && x.float?
        in ["Unsqueeze", [x, *axes]] then view(x)&.after_unsqueeze(axes.first&.known || attributes[:axes])
        in ["Expand", [x, shape]] then view(x)&.after_expand(shape.items)
        in ["Reshape", [x, shape]] then view(x)&.after_reshape(shape.items)
        in ["Transpose", [x]] then view(x)&.after_transpose(attributes[:perm])
        in ["Mul", [a, b]] then scaled(a, b) || scaled(b, a)
        in ["Div", [x, divisor]] then scaled(x, divisor, &:reciprocal)
        in ["MatMul", [queries, keys]] then product_scores(queries, view(keys))
        in ["com.microsoft.FusedMatMul", [queries, keys]] then fused_product_scores(queries, view(keys), attributes)
        in ["Add", [a, b]] then scores(a)&.after_adding(b) || scores(b)&.after_adding(a)
        in ["Where", [flags, a, b]] then scores(a)&.after_masking(flags, b) || scores(b)&.after_guard(scores(flags), a)
        in ["Softmax", [x]] then scores(x)&.after_softmax(attributes[:axis] || ((node.opset < 13) ? 1 : -1))
        in ["IsNaN", [x]] then scores(x)&.after_nan_test
        else nil
        end
      end

      def scaled(x, multiplier)
        factor = CachedScores.factor(multiplier) if @meanings.key?(x)
        return unless factor

        @meanings.fetch(x).after_scaling(block_given? ? yield(factor) : factor)
      end

      # ONNX Runtime's optimiser moves the keys' transpose and the scale into the product.
      def fused_product_scores(queries, keys, attributes)
        return unless keys && attributes.except(:alpha, :trans_b).values.all?(0)

        keys = keys.after_transpose(CacheView::SWAP_LAST_AXES) unless attributes.fetch(:trans_b, 0).zero?
        product_scores(queries, keys)&.after_scaling(Value.from(attributes.fetch(:alpha, 1.0), :float32))
      end

      def product_scores(queries, keys)
        CachedScores.of(queries, keys) if keys && keys.form == :transposed && queries.dims&.size == 4
      end
    end
  end
end
