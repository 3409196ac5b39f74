# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Normalises each row along the last axis, then scales and offsets it.
    class LayerNorm < Layer
      PYTORCH_NAMES = {
        "weight" => "gamma",
        "bias" => "beta",
        "running_mean" => "moving_mean",
        "running_var" => "moving_variance"
      }.freeze
      private_constant :PYTORCH_NAMES

      # @param epsilon [Float] added to the variance
      def initialize(epsilon: 1e-5, name: nil)
        super(name:)
        @epsilon = epsilon
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        scale = channel_weight(x, :gamma, 1)
        offset = channel_weight(x, :beta, 0)
        TF.nn.layer_norm(x, scale, offset, epsilon: @epsilon)
      end

      # @api private
      def from_pytorch(tensors) = tensors.except("num_batches_tracked").transform_keys(PYTORCH_NAMES)

      private

      # A weight with one value for each channel, all of which begin at `start`.
      def channel_weight(x, name, start, trainable: true)
        weight(name, [features(x)], initializer: TF.constant_initializer(start), trainable:, dtype: x.dtype)
      end
    end

    # Normalises each channel, the last axis: by the batch's statistics in training, and otherwise by their moving
    # averages. The averages move whenever a training result is computed, so there are no update ops to run.
    class BatchNorm < LayerNorm
      # A batch's mean and variance for each channel, and how many values each is taken over.
      Statistics = Struct.new(:mean, :variance, :samples)
      private_constant :Statistics

      # @param momentum [Float] the share of an average that a step keeps; PyTorch's is one minus this
      def initialize(momentum: 0.9, epsilon: 1e-5, name: nil)
        super(epsilon:, name:)
        valid = momentum.is_a?(Numeric) && momentum.between?(0, 1)
        refuse("needs a momentum in [0, 1], not #{momentum.inspect}") unless valid

        @momentum = momentum
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        scale = channel_weight(x, :gamma, 1)
        offset = channel_weight(x, :beta, 0)
        moving_mean = channel_weight(x, :moving_mean, 0, trainable: false)
        moving_variance = channel_weight(x, :moving_variance, 1, trainable: false)
        by_averages = -> { TF.nn.batch_normalization(x, moving_mean, moving_variance, offset, scale, @epsilon) }
        return by_averages.call unless trainable?

        by_batch = lambda do
          wide = Precision.widen(x)
          batch = statistics(wide)
          updates = update_averages(batch, moving_mean, moving_variance)
          mean = TF.control_dependencies(updates) { TF.identity(batch.mean) }
          wide_offset = Precision.widen(offset)
          wide_scale = Precision.widen(scale)
          normalized = TF.nn.batch_normalization(wide, mean, batch.variance, wide_offset, wide_scale, @epsilon)
          Precision.narrow(normalized, like: x)
        end
        in_training(by_batch, by_averages)
      end

      private

      def statistics(x)
        axes = (0...x.shape.ndims - 1).to_a
        is_sequence = x.shape.ndims == 3
        mask = mask_of(x) if is_sequence
        return masked_statistics(x, mask, axes) if mask

        mean, variance = TF.nn.moments(x, axes)
        samples = TF.cast(TF.size(x) / features(x), x.dtype)
        Statistics.new(mean, variance, samples)
      end

      def masked_statistics(x, mask, axes)
        samples = TF.reduce_sum(TF.cast(mask, x.dtype))
        average = ->(values) { TF.reduce_sum(zero_padding(values, mask), axes) / TF.maximum(samples, 1) }
        mean = average.call(x)
        variance = average.call(TF.square(x - mean))
        Statistics.new(mean, variance, samples)
      end

      # The moving variance has Bessel's correction, so a batch of one sample leaves it as it is.
      def update_averages(batch, moving_mean, moving_variance)
        correction = batch.samples / TF.maximum(batch.samples - 1, 1)
        unbiased_variance = batch.variance * correction
        [
          update_average(moving_mean, batch.mean, only_if: batch.samples > 0),
          update_average(moving_variance, unbiased_variance, only_if: batch.samples > 1)
        ]
      end

      def update_average(average, latest, only_if:)
        target = TF.stop_gradient(Precision.narrow(latest, like: average))
        # A run reads a variable once. Adding zero reads it afresh, so that several calls in one run update it in turn.
        present = average.assign_add(TF.zeros_like(target))
        change = (present - target) * (1 - @momentum)
        average.assign_sub(TF.where(only_if, change, TF.zeros_like(target)))
      end
    end
  end
end
