# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # What the attention ops share. Their tensors are [batch, heads, positions, width].
      module Heads
        # Between that order and [batch, positions, heads, width], either way.
        SWAP_HEADS = [0, 2, 1, 3].freeze

        private

        # An input of rank 3 is [batch, positions, heads * width].
        def split_heads(x, heads)
          return x if x.rank == 4

          op(:reshape, x, [0, 0, heads, x.size(2) / heads], copy_zeros: true).transpose(SWAP_HEADS)
        end

        def join_heads(x)
          op(:reshape, x.transpose(SWAP_HEADS), [0, 0, x.size(1) * x.size(3)], copy_zeros: true)
        end

        # Repeats the heads of keys or values that several heads of queries share.
        def for_each_query_head(x, queries)
          group_size = queries.size(1) / x.size(1)
          x.cast(queries.dtype).take(1, range(0, queries.size(1)) / group_size)
        end

        # @param scale [Float, nil] by default, one over the root of the width
        def scaled_scores(queries, keys, scale)
          factor = scale || map(:sqrt, queries.size(3).cast(queries.dtype)).reciprocal
          op(:mat_mul, queries, keys, transpose_b: true) * factor
        end

        def soft_capped(scores, softcap)
          softcap.zero? ? scores : map(:tanh, scores / softcap) * softcap
        end

        # Rotates pairs among the first `width` elements of the last of four axes, and leaves the others.
        # @param cos [Value] which broadcasts against half of those elements, as `sin` does
        def rotated(heads, width, cos, sin, interleaved:)
          parts = interleaved ? rotate_neighbours(heads, width, cos, sin) : rotate_halves(heads, width, cos, sin)
          is_whole = width.constant && width.known == heads.size(3).known
          parts << heads.slice(3, width) unless is_whole
          parts.one? ? parts.fetch(0) : concat(parts, 3)
        end

        # Pairs each element of the first half of `width` with its counterpart in the second.
        def rotate_halves(heads, width, cos, sin)
          rotate(heads.slice(3, 0, width / 2), heads.slice(3, width / 2, width), cos, sin)
        end

        # Pairs each even element with the next.
        def rotate_neighbours(heads, width, cos, sin)
          pairs = rotate(heads.slice(3, 0, width, 2), heads.slice(3, 1, width, 2), cos, sin)
          [op(:stack, *pairs, axis: 4).reshape([*heads.sizes.first(3), width])]
        end

        def rotate(a, b, cos, sin)
          [cos * a - sin * b, sin * a + cos * b]
        end
      end
    end
  end
end
