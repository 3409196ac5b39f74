# frozen_string_literal: true

module TensorStreamRs
  module Training
    # How much each label counts. Masks leave labels out altogether, and weights scale the rest.
    # Each covers the leading axes of the values that it is applied to.
    class Weighting
      # @param masks [Hash{String => TensorStream::Tensor}] booleans, by what an error calls them
      # @param weights [Hash{String => TensorStream::Tensor}]
      def initialize(masks, weights)
        @masks = masks
        @weights = weights
      end

      def masked? = @masks.any?

      def with_weights(more) = Weighting.new(@masks, @weights.merge(more))

      def map(&) = Weighting.new(@masks.transform_values(&), @weights.transform_values(&))

      # Float `values`, scaled by the weights, and zero where they are masked.
      def apply(values)
        scaled = @weights.reduce(values) do |product, (role, weights)|
          product * TF.cast(aligned(weights, values, role), values.dtype)
        end
        mask(scaled)
      end

      # How many of `values` are not masked.
      def count(values) = TF.reduce_sum(mask(TF.ones_like(values, dtype: :float64)))

      # The numerator and the denominator of the values' weighted mean.
      def sums(values)
        wide = TF.cast(values, :float64)
        [TF.reduce_sum(apply(wide)), TF.reduce_sum(apply(TF.ones_like(wide)))]
      end

      private

      def mask(values)
        @masks.reduce(values) do |kept, (role, mask)|
          TF.where(aligned(mask, values, role), kept, TF.zeros_like(kept))
        end
      end

      # Reshapes a mask or weights to cover the leading axes of `values`, and to broadcast over the rest.
      def aligned(factor, values, role)
        wanted = values.shape.shape || []
        own = without_trailing_ones(factor.shape.shape, wanted.size)
        unless leading_axes?(own, wanted)
          Training.refuse("#{role} needs a loss and metrics with values of shape #{own}, or with more axes, " \
            "but one has shape #{wanted}")
        end

        # The reshape also checks the lengths that are not known yet.
        leading = TF.shape(values)[...own.size]
        ones = TF.ones([wanted.size - own.size], :int32)
        TF.reshape(factor, TF.concat([leading, ones], 0))
      end

      # Drops last axes of length 1 that go beyond `rank`. A column, `[rows, 1]`, always means one for each row.
      def without_trailing_ones(shape, rank)
        shape = shape.take(shape.size - 1) while shape.size > [rank, 1].max && shape.last == 1
        (shape.size == 2 && shape.last == 1) ? shape.take(1) : shape
      end

      def leading_axes?(own, wanted)
        return false if own.size > wanted.size

        own.zip(wanted).all? { |length, other| length.nil? || other.nil? || length == other }
      end
    end
  end
end
