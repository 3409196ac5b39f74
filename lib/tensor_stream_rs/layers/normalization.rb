# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Normalises each row along the last axis, then scales and offsets it.
    class LayerNorm < Layer
      PYTORCH_NAMES = {"weight" => "gamma", "bias" => "beta", "running_mean" => "moving_mean", "running_var" => "moving_variance"}.freeze
      private_constant :PYTORCH_NAMES

      # @param epsilon [Float] added to the variance
      def initialize(epsilon: 1e-5, name: nil)
        super(name:)
        @epsilon = epsilon
      end

      # @return [TensorStream::Tensor]
      def call(input) = floats(input).then { |x| TF.nn.layer_norm(x, vector(x, :gamma, 1), vector(x, :beta, 0), epsilon: @epsilon) }

      # @api private
      def from_pytorch(tensors) = tensors.except("num_batches_tracked").transform_keys { |name| PYTORCH_NAMES.fetch(name, name) }

      private

      def vector(x, name, start, trainable: true)
        weight(name, [features(x)], initializer: TF.constant_initializer(start), trainable:, dtype: x.dtype)
      end
    end

    # Normalises each channel, the last axis: by the batch's statistics in training, and otherwise by their moving averages.
    # The averages move whenever a training result is computed, so there are no update ops to run.
    class BatchNorm < LayerNorm
      # A batch's mean and variance for each channel, and how many values each is taken over.
      Statistics = Struct.new(:mean, :variance, :samples)
      private_constant :Statistics

      # @param momentum [Float] the share of an average that a step keeps; PyTorch's is one minus this
      def initialize(momentum: 0.9, epsilon: 1e-5, name: nil)
        super(epsilon:, name:)
        refuse("needs a momentum in [0, 1], not #{momentum.inspect}") unless momentum.is_a?(Numeric) && momentum.between?(0, 1)

        @momentum = momentum
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        scale = vector(x, :gamma, 1)
        offset = vector(x, :beta, 0)
        moving_mean = vector(x, :moving_mean, 0, trainable: false)
        moving_variance = vector(x, :moving_variance, 1, trainable: false)
        by_averages = -> { TF.nn.batch_normalization(x, moving_mean, moving_variance, offset, scale, @epsilon) }
        return by_averages.call unless trainable?

        by_batch = lambda do
          batch = statistics(x)
          mean = TF.control_dependencies(track(batch, moving_mean, moving_variance)) { TF.identity(batch.mean) }
          TF.nn.batch_normalization(x, mean, batch.variance, offset, scale, @epsilon)
        end
        in_training(by_batch, by_averages)
      end

      private

      def statistics(x)
        axes = (0...x.shape.ndims - 1).to_a
        mask = mask_of(x) if axes.size == 2
        return masked_statistics(x, mask, axes) if mask

        mean, variance = TF.nn.moments(x, axes)
        Statistics.new(mean, variance, TF.cast(TF.size(x) / features(x), x.dtype))
      end

      def masked_statistics(x, mask, axes)
        samples = TF.reduce_sum(TF.cast(mask, x.dtype))
        average = ->(values) { TF.reduce_sum(zero_padding(values, mask), axes) / TF.maximum(samples, 1) }
        mean = average.call(x)
        Statistics.new(mean, average.call(TF.square(x - mean)), samples)
      end

      # The average of the variance is unbiased, so one sample tells it nothing.
      def track(batch, moving_mean, moving_variance)
        unbiased = batch.variance * (batch.samples / TF.maximum(batch.samples - 1, 1))
        [move(moving_mean, batch.mean, batch.samples > 0), move(moving_variance, unbiased, batch.samples > 1)]
      end

      # A run reads a variable once. Adding zero reads it afresh, so that several calls in one run move it in turn.
      def move(average, latest, informative)
        target = TF.stop_gradient(latest)
        present = average.assign_add(TF.zeros_like(target))
        average.assign_sub(TF.where(informative, (present - target) * (1 - @momentum), TF.zeros_like(target)))
      end
    end
  end
end
