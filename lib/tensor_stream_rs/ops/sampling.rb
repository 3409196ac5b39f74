# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Random ops and dropout, on `TensorStream`.
    module Sampling
      # Draws classes, with replacement.
      # @param logits [TensorStream::Tensor] unnormalised log probabilities, of shape [batch, classes]
      # @param output_dtype [Symbol] `:int64` or `:int32`
      # @return [TensorStream::Tensor] of shape [batch, num_samples]
      def multinomial(logits, num_samples, seed:, output_dtype:, name:)
        check = Arguments.new(:multinomial)
        inputs = [check.ranked(check.float(logits, "logits"), 2..2, "logits"), check.count(num_samples, "num_samples")]
        _op(:multinomial, *inputs, seed: check.seed(seed), output_type: check.choice(output_dtype, "output_dtype", %i[int32 int64]), name: name)
      end

      Inference.define :multinomial, type: ->(op) { op.options[:output_type] || :int64 }, random: true do |op|
        Inference::Dims.from([op.dims?(0)&.first, op.value?(1)])
      end
      Gradients.non_differentiable :multinomial

      # The rows of `value` in a random order.
      # @return [TensorStream::Tensor]
      def random_shuffle(value, seed:, name:)
        Composite.build(:random_shuffle, name) do |check|
          rows = check.tensor(value)
          next rows if rows.shape.ndims.eql?(0)

          TF.gather(rows, TF.argsort(TF.random_uniform(_op(:shape, rows)[...1], dtype: :float64, seed: check.seed(seed))))
        end
      end

      # A block of shape `size`, from a random place in `value`.
      # @return [TensorStream::Tensor]
      def random_crop(value, size, seed:, name:)
        Composite.build(:random_crop, name) do |check|
          input, lengths = check.tensor(value), TF.cast(Indexing.shape_vector(check, size), :int32)
          dims = input.shape.shape
          fits = dims.nil? || !size.is_a?(Array) || (dims.size == size.size && dims.zip(size).all? { |own, part| !own || !part.is_a?(Integer) || part <= own })
          check.refuse("cannot crop #{size} from shape #{dims}") unless fits
          places = TF.cast(TF.maximum(_op(:shape, input) - lengths, 0) + 1, :float64)
          TF.slice(input, TF.cast(TF.random_uniform(_op(:shape, lengths), dtype: :float64, seed: check.seed(seed)) * places, :int32), lengths)
        end
      end

      Inference.define(:random_uniform, :random_standard_normal, :truncated_normal,
        type: Inference::Types::REQUESTED, random: true) { |op| op.generated }
      Inference.define(:glorot_uniform, type: Inference::Types::REQUESTED, random: true) { |op| op.generated }
      Gradients.non_differentiable :random_uniform, :random_standard_normal, :truncated_normal, :glorot_uniform
    end
  end
end
