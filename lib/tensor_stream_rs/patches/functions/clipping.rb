# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `clip_by_norm` has an empty body, so it gives nil, as does `embedding_lookup` with `max_norm:`.
    module ClipByNorm
      # Scales `tensor` down so that its L2 norm is at most `clip_norm`.
      # @param axes [Array<Integer>, TensorStream::Tensor, nil] the axes of each norm; nil for one norm of everything
      # @return [TensorStream::Tensor]
      def clip_by_norm(tensor, clip_norm, axes: nil, name: nil)
        tf = TensorStream
        tf.name_scope(name, "clip_by_norm") do
          HalfPrecision.compute(tf.convert_to_tensor(tensor, dtype: Literals.type(tensor) && :float32)) do |input|
            limit = Literals.operand_for(input, HalfPrecision.widen(clip_norm), exact: true)
            norm = Ops::Clipping.safe_sqrt(tf.reduce_sum(tf.square(input), axes, keepdims: true))
            input * (limit / _op(:max, norm, limit))
          end
        end
      end
    end
  end
end
