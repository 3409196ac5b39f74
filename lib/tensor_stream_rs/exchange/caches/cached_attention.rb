# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds the engine's `cached_attention` in place of the last product of written-out attention.
    class CachedAttention
      include Building
      include Shared::Caches

      def initialize
        @masks = {}
      end

      # @param weights [CachedScores]
      # @param values [CacheView]
      # @return [Value, nil] their product in float32, or nil if it is not attention
      def build(weights, values)
        return unless attention?(weights, values)

        keys = weights.keys
        queries, scale = queries_and_scale(weights)
        # A product would broadcast the queries. This costs nothing where they have their full shape.
        queries = queries.expand([*keys.sizes.first(2), 1, 1])
        options = {scale:, strict: weights.stage == :weights, **mask_options(weights.bias, keys.positions)}
        attend_over_cache(queries, keys.cache, values.cache, **options)
      end

      private

      def attention?(weights, values)
        keys = weights.keys
        return false unless %i[weights guarded].include?(weights.stage) && values.form == :plain && values.scale.nil?
        return false unless keys.stored_heads && keys.stored_heads == values.stored_heads
        return false unless keys.copies == values.copies && keys.cache.dtype == values.cache.dtype

        operands = [weights.queries, weights.bias, values.cache].compact
        operands.none? { |operand| broadcasts_keys?(operand, keys) }
      end

      # The op takes its batch and its heads from the keys, so nothing else may be known to have more.
      def broadcasts_keys?(operand, keys)
        dims = operand.dims || []
        batch, heads = keys.sizes.map(&:known)
        (batch == 1 && dims.fetch(-4, 1) != 1) || (heads == 1 && dims.fetch(-3, 1) != 1)
      end

      # The op applies a constant scale for nothing. PyTorch puts half of it on the queries.
      def queries_and_scale(weights)
        queries = weights.queries
        scale = weights.scale
        unscaled, multiplier = queries.made_by("Mul")&.inputs
        factor = CachedScores.factor(multiplier) if multiplier&.constant && unscaled.dims&.size == 4
        if factor
          queries = unscaled
          scale *= factor
        end
        is_plain_number = scale.constant && scale.known.positive? && scale.known.finite?
        is_plain_number ? [queries, scale.known] : [queries * scale, 1.0]
      end

      # Each layer cuts the model's mask to the length of its keys, and may then turn its booleans into floats.
      # The op does both itself, so that the layers share one mask.
      def mask_options(bias, positions)
        return {} unless bias

        bias = as_held(bias)
        flags, *choices = bias.made_by("Where")&.inputs
        numbers = choices.map { |choice| CachedScores.factor(choice)&.known }
        chooses_numbers = numbers.size == 2 && numbers.all?
        mask = chooses_numbers ? flags : bias
        whole = uncut(mask, positions)
        mask = whole || mask
        mask = additive(mask, numbers) if chooses_numbers && numbers != [0, -Float::INFINITY]
        {mask:, mask_prefix: (true if whole)}
      end

      def additive(flags, numbers)
        @masks[[flags, *numbers]] ||= where(flags, Value.from(numbers.fetch(0), :float32), numbers.fetch(1))
      end

      # @return [Value, nil] `whole`, if `mask` is `whole[..., :positions]`
      def uncut(mask, positions)
        whole, starts, ends, axes, steps = mask.made_by("Slice")&.inputs
        return unless axes && whole.dims && starts.known == [0]
        return if steps && steps.known != [1]

        whole if [[-1], [whole.rank - 1]].include?(axes.known) && ends.items == [positions]
      end
    end
  end
end
