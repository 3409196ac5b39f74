# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Looks up a learned vector for each id.
    class Embedding < Layer
      # @param mask_zero [Boolean] whether the id 0 is padding, which the layers that follow and the loss then skip
      # @param initializer [TensorStream::Initializer, nil] by default uniform within 0.05
      def initialize(ids, width, mask_zero: false, initializer: nil, dtype: :float32, name: nil)
        super(name:)
        @shape = [count(ids, "the number of ids"), count(width, "width")]
        @mask_zero = mask_zero
        @initializer = initializer || TF.random_uniform_initializer(-0.05, 0.05)
        @dtype = dtype
      end

      # @return [Boolean] whether the id 0 is padding
      def mask_zero? = @mask_zero

      # @return [TensorStream::Tensor] with a new last axis
      def call(ids)
        vectors = TF.gather(table, ids, name: "embedding")
        return vectors unless mask_zero?
        # One id for each row is no sequence, so it has no padding.
        return vectors if vectors.shape.ndims == 2

        with_mask(vectors, TF.not_equal(ids, 0))
      end

      # @return [TensorStream::Variable] the vectors, as for tying them to an output layer
      def table = weight(:embeddings, @shape, initializer: @initializer, dtype: @dtype)

      # @api private
      def from_pytorch(tensors) = tensors.transform_keys("weight" => "embeddings")
    end
  end
end
