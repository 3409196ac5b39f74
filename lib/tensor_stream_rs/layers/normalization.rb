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
      # @param momentum [Float] the share of an average that a step keeps; PyTorch's is one minus this
      def initialize(momentum: 0.9, epsilon: 1e-5, name: nil)
        super(epsilon:, name:)
        @momentum = (momentum.is_a?(Numeric) && momentum.between?(0, 1)) ? momentum : refuse("needs a momentum in [0, 1], not #{momentum.inspect}")
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        scale, offset = vector(x, :gamma, 1), vector(x, :beta, 0)
        averages = [vector(x, :moving_mean, 0, trainable: false), vector(x, :moving_variance, 1, trainable: false)]
        normalize = ->(statistics) { TF.nn.batch_normalization(x, statistics[0], statistics[1], offset, scale, @epsilon) }
        trainable? ? in_training(-> { normalize.call(tracked(x, averages)) }, -> { normalize.call(averages) }) : normalize.call(averages)
      end

      private

      # The batch's mean and variance. The average of the variance is unbiased, and an empty batch moves neither.
      def tracked(x, averages)
        mean, variance = TF.nn.moments(x, (0...x.shape.ndims - 1).to_a)
        count = TF.cast(TF.size(x) / features(x), x.dtype)
        updates = averages.zip([mean, variance * (count / TF.maximum(count - 1, 1))]).map do |average, latest|
          average.assign_sub(TF.where(count > 0, (average - TF.stop_gradient(latest)) * (1 - @momentum), TF.zeros_like(latest)))
        end
        [TF.control_dependencies(updates) { TF.identity(mean) }, variance]
      end
    end
  end
end
