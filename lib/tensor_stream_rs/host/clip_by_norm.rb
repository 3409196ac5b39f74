# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `clip_by_norm` has an empty body, so it gives nil, as does `embedding_lookup` with `max_norm:`.
    module ClipByNorm
      # Scales `tensor` down so that its L2 norm is at most `clip_norm`.
      # @param axes [Array<Integer>, TensorStream::Tensor, nil] the axes of each norm; nil for one norm of everything
      # @return [TensorStream::Tensor]
      def clip_by_norm(tensor, clip_norm, axes: nil, name: nil)
        tf = TensorStream
        tf.name_scope(name, "clip_by_norm") do
          tensor = tf.convert_to_tensor(tensor, dtype: Literals.type(tensor) && :float32)
          limit = Literals.beside(tensor, clip_norm, exact: true)
          squares = tf.reduce_sum(tf.square(tensor), axes, keepdims: true)
          # The root of 0 has no gradient, so a zero norm never reaches `sqrt`.
          positive = squares > 0
          norm = tf.where(positive, tf.sqrt(tf.where(positive, squares, tf.ones_like(squares))), squares)
          tensor * (limit / _op(:max, norm, limit))
        end
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
