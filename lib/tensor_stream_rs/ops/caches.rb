# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of the ops on a decoder's keys and values, which only loaded models build.
    # A cache is [positions, batch, heads, width], so that it grows at the end of its buffer.
    # @api private
    module Caches
      # Inputs: the past, the new positions, and optionally where each batch row's go, and the least total length.
      # An empty past may have any batch, so the other lengths are those of the new positions.
      Inference.define :cache_append do |op|
        past = op.dims?(0) || [nil] * 4
        added = op.dims?(1) || [nil] * 4
        op.refuse("both must have rank 4") unless past.size == 4 && added.size == 4

        positions = Dims.sum([past[0], added[0]]) unless op.inputs[2] || op.inputs[3]
        [positions, added[1], added[2] || past[2], added[3] || past[3]]
      end

      # Inputs: queries of [batch, heads, positions, width], the caches of keys and of values, and optionally a mask
      # and the position of each batch row's first query.
      Inference.define :cached_attention do |op|
        queries = op.dims?(0) || [nil] * 4
        op.refuse("the queries must have rank 4") unless queries.size == 4

        [*queries.first(3), op.dims?(2)&.last]
      end

      Gradients.unsupported :cache_append, :cached_attention
    end
  end
end
