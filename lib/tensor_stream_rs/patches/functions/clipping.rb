# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `clip_by_norm` has an empty body, so it gives nil, as does `embedding_lookup` with `max_norm:`.
    module ClipByNorm
      # Scales `tensor` down so that its L2 norm is at most `clip_norm`.
      # @param axes [Array<Integer>, TensorStream::Tensor, nil] the axes of each norm; nil for one norm of everything
      # @return [TensorStream::Tensor]
      def clip_by_norm(tensor, clip_norm, axes: nil, name: nil)
        TensorStream.name_scope(name, "clip_by_norm") do
          literal_type = :float32 if Literals.type(tensor)
          converted = TensorStream.convert_to_tensor(tensor, dtype: literal_type)
          HalfPrecision.compute(converted) do |input|
            limit = Literals.operand_for(input, HalfPrecision.widen(clip_norm), exact: true)
            sum_of_squares = TensorStream.reduce_sum(TensorStream.square(input), axes, keepdims: true)
            norm = Ops::Clipping.safe_sqrt(sum_of_squares)
            input * (limit / _op(:max, norm, limit))
          end
        end
      end
    end
  end
end
