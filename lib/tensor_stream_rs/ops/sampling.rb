# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Random ops, on `TensorStream`.
    module Sampling
      # Draws classes, with replacement.
      # @param logits [TensorStream::Tensor] unnormalised log probabilities, of shape [batch, classes]
      # @param output_dtype [Symbol] `:int64` or `:int32`
      # @return [TensorStream::Tensor] of shape [batch, num_samples]
      def multinomial(logits, num_samples, seed:, output_dtype:, name:)
        check = Arguments.new(:multinomial)
        scores = check.ranked(check.float(logits, "logits"), 2..2, "logits")
        count = check.count(num_samples, "num_samples")
        check.seed(seed)
        output_type = check.choice(output_dtype, "output_dtype", %i[int32 int64])
        _op(:multinomial, scores, count, seed:, output_type:, name:)
      end

      Inference.define :multinomial, type: ->(op) { op.options[:output_type] || :int64 }, random: true do |op|
        batch = op.dims?(0)&.first
        sample_count = op.value?(1)
        Dims.from([batch, sample_count])
      end
      Gradients.non_differentiable :multinomial

      # The rows of `value` in a random order.
      # @return [TensorStream::Tensor]
      def random_shuffle(value, seed:, name:)
        Composite.build(:random_shuffle, name) do |check|
          rows = check.tensor(value)
          next rows if rows.shape.ndims.eql?(0)

          row_count = _op(:shape, rows)[...1]
          sort_keys = TF.random_uniform(row_count, dtype: :float64, seed: check.seed(seed))
          TF.gather(rows, TF.argsort(sort_keys))
        end
      end

      # A block of shape `size`, from a random place in `value`.
      # @return [TensorStream::Tensor]
      def random_crop(value, size, seed:, name:)
        Composite.build(:random_crop, name) do |check|
          input = check.tensor(value)
          crop_shape = TF.cast(Indexing.shape_vector(check, size), :int32)
          dims = input.shape.shape
          check.refuse("cannot crop #{size} from shape #{dims}") unless Sampling.crop_fits?(size, dims)

          slack = TF.maximum(_op(:shape, input) - crop_shape, 0)
          offset_counts = TF.cast(slack + 1, :float64)
          draws = TF.random_uniform(_op(:shape, crop_shape), dtype: :float64, seed: check.seed(seed))
          offsets = TF.cast(draws * offset_counts, :int32)
          TF.slice(input, offsets, crop_shape)
        end
      end

      # False only if the static shapes show that the crop does not fit.
      # @api private
      def self.crop_fits?(size, dims)
        return true unless dims && size.is_a?(Array)
        return false unless dims.size == size.size

        dims.zip(size).none? { |length, wanted| length && wanted.is_a?(Integer) && wanted > length }
      end

      # TensorStream's own random ops.
      generators = %i[random_uniform random_standard_normal truncated_normal glorot_uniform]
      Inference.define(*generators, type: Types::REQUESTED, random: true) { |op| op.requested_shape }
      Gradients.non_differentiable(*generators)
    end
  end
end
