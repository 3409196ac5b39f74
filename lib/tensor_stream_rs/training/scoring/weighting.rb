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
        scaled = @weights.reduce(values) { |product, (role, weights)| product * TF.cast(aligned(weights, values, role), values.dtype) }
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
        @masks.reduce(values) { |kept, (role, mask)| TF.where(aligned(mask, values, role), kept, TF.zeros_like(kept)) }
      end

      def aligned(factor, values, role)
        wanted = values.shape.shape || []
        own = factor.shape.shape
        own = own[...-1] while own.size > [wanted.size, 1].max && own.last == 1
        own = own[...-1] if own.size == 2 && own.last == 1
        unless own.size <= wanted.size && own.zip(wanted).all? { |lengths| lengths.compact.uniq.size < 2 }
          Training.refuse("#{role} needs a loss and metrics with values of shape #{own}, or with more axes, but one has shape #{wanted}")
        end
        # The reshape also checks the lengths that are not known yet.
        TF.reshape(factor, TF.concat([TF.shape(values)[...own.size], TF.ones([wanted.size - own.size], :int32)], 0))
      end
    end
  end
end
