# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # A decoder's caches of keys and values. The ops have no gradient and no export, so a rule may use them only if
      # the import is `inference_only?`.
      #
      # Here every tensor is [batch, heads, positions, width], as in files. The engine's caches are position-major, and
      # the transposes between the two cancel.
      module Caches
        TO_STORED = [2, 0, 1, 3].freeze
        FROM_STORED = [1, 2, 0, 3].freeze

        private

        # @param past [Value] float32 or float16, which is also the result's type
        # @param starts [Value, nil] for each batch row, how many positions of `past` it keeps
        # @param total [Value, nil] a scalar: the least number of positions in the result
        def append_to_cache(past, added, starts: nil, total: nil)
          held = as_held(past)
          rounded = position_major(added).cast(past.dtype).cast(held.dtype)
          present = op(:cache_append, position_major(held), rounded, starts, total).transpose(FROM_STORED)
          held.equal?(past) ? present : Unrounded.new(present)
        end

        # @param mask [Value, nil] booleans that are true where a query may look, or floats to add to the scores
        # @param starts [Value, nil] for each batch row, the position of its first query; by default they come last
        # @param options [Hash] `scale:`, `causal:`, `window:`, and `strict:` for NaN where a query sees no key
        # @return [Value] in float32, even if the operands are float16
        def attend_over_cache(queries, keys, values, mask: nil, starts: nil, **options)
          caches = [keys, values].map { |cache| position_major(as_held(cache)) }
          op(:cached_attention, queries.widened, *caches, mask&.widened, starts, **options.compact)
        end

        # A float16 model may take and give its caches in float32. They then stay so, and only what is added is rounded.
        def as_held(cache) = cache.is_a?(Unrounded) ? cache.widened : cache

        def position_major(x) = x.transpose(TO_STORED)
      end
    end
  end
end
