# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # A value that stands for the integers in another, its `stored` one. An op that only moves elements works on those
      # instead, and its results stand for theirs in the same way. A subclass says how, in `with_stored`.
      class Encoded < Value
        MOVING_OPS = %w[DepthToSpace Flatten Reshape Slice SpaceToDepth Split Squeeze Unsqueeze].to_set.freeze

        # @return [Value]
        attr_reader :stored

        # Whether `op` may be applied to the stored integers, in place of this, its first input.
        def commutes_with?(op) = MOVING_OPS.include?(op)

        def with_stored(integers) = raise(NotImplementedError)

        def layout = stored.layout

        def size(axis) = stored.size(axis)

        def with_checked_shape(lengths) = with_stored(stored.with_checked_shape(lengths))
      end
    end
  end
end
