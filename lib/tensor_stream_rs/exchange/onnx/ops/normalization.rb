# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's normalisations.
    class Call
      define "BatchNormalization" do |x, scale, bias, mean, variance, epsilon: 1e-5, momentum: 0.9, spatial: 1, training_mode: 0|
        choose(:spatial, spatial, 1 => true)
        next batch_norm(x, scale, bias, mean, variance, epsilon) if training_mode.zero?

        own_mean, own_variance = batch_moments(x)
        averages = [[mean, own_mean], [variance, own_variance]].map { |old, new| old * momentum + new.cast(old.dtype) * (1 - momentum) }
        [batch_norm(x, scale, bias, own_mean, own_variance, epsilon), *averages]
      end

      define "InstanceNormalization" do |x, scale, bias, epsilon: 1e-5|
        standardized(x, (2...x.rank).to_a, epsilon) * scale.along(1, x) + bias.along(1, x)
      end

      define "GroupNormalization" do |x, scale, bias, num_groups:, epsilon: 1e-5, stash_type: 1|
        group_size = product(x.sizes.drop(1)) / num_groups
        groups = standardized(x.reshape([x.size(0), num_groups, group_size]), [2], epsilon)
        # Opset 18 scales each group, and later ones each channel.
        if opset < 21
          (groups * scale.along(1, groups) + bias.along(1, groups)).reshape(x.shape)
        else
          groups.reshape(x.shape) * scale.along(1, x) + bias.along(1, x)
        end
      end

      define "LayerNormalization" do |x, scale, bias = nil, axis: -1, epsilon: 1e-5, stash_type: 1|
        axes = (axis == -1) ? [-1] : (x.axis(axis)...x.rank).to_a
        result = if axes.one? && [scale, *bias].all? { |vector| vector.dims&.size == 1 }
          op(:layer_norm, x, scale, bias || Value.from(0, x.dtype).expand(scale.shape), epsilon:)
        else
          scaled = standardized(x, axes, epsilon) * scale
          bias ? scaled + bias : scaled
        end
        next result if output_count == 1

        mean, variance = moments(x.cast(Onnx.dtype(stash_type)), axes)
        [result, mean, map(:sqrt, variance + epsilon).inverse]
      end

      define "RMSNormalization" do |x, scale, axis: -1, epsilon: 1e-5, stash_type: 1|
        axes = (axis == -1) ? [-1] : (x.axis(axis)...x.rank).to_a
        mean_square = (x * x).reduce(:mean, axes, keepdims: true)
        normalized = x * map(:sqrt, mean_square + epsilon).inverse
        normalized.cast(scale.dtype) * scale
      end

      define "MeanVarianceNormalization" do |x, axes: [0, 2, 3], epsilon: 1e-9|
        mean, variance = moments(x, (axes unless axes.empty?))
        (x - mean) / (map(:sqrt, variance) + epsilon)
      end

      define "LpNormalization" do |x, axis: -1, p: 2|
        squared = choose(:p, p, 1 => false, 2 => true)
        powers = squared ? x * x : map(:abs, x)
        total = powers.reduce(:sum, [axis], keepdims: true)
        total = where(map(:equal, total, 0), 1, total)
        x / (squared ? map(:sqrt, total) : total)
      end

      define "LRN" do |x, size:, alpha: 1e-4, beta: 0.75, bias: 1.0|
        raise LimitError, "a window of #{size} channels is too large" if size > 1024

        squares = padded(x * x, Array.new(x.rank) { |axis| (axis == 1) ? [(size - 1) / 2, size / 2] : [0, 0] })
        sums = (0...size).map { |first| squares.slice(1, first, x.size(1) + first) }.reduce(:+)
        x * map(:pow, sums * (alpha / size) + bias, -beta)
      end

      def batch_norm(x, scale, bias, mean, variance, epsilon)
        scale, bias, mean, variance = [scale, bias, mean, variance].map { |vector| vector.cast(x.dtype) }
        factor = scale / map(:sqrt, variance + epsilon)
        convolution = x.made_by("Conv")
        return scaled_convolution(x, convolution, factor, bias, mean) if convolution && mean.invariant?

        spread = ->(vector) { (x.rank > 2) ? vector.along(1, x) : vector }
        (x - spread.call(mean)) * spread.call(factor) + spread.call(bias)
      end

      # One scale and one bias, which the convolution's kernel applies as its epilogue.
      def scaled_convolution(x, convolution, factor, bias, mean)
        images, weights, offset = convolution.inputs
        sums = offset ? run("Conv", [images, weights], convolution.attributes).first : x
        shift = (offset ? offset - mean : -mean) * factor + bias
        sums * factor.along(1, x) + shift.along(1, x)
      end

      def moments(x, axes)
        mean = x.reduce(:mean, axes, keepdims: true)
        [mean, map(:squared_difference, x, mean).reduce(:mean, axes, keepdims: true)]
      end

      def batch_moments(x) = moments(x, (0...x.rank).to_a - [1]).map { |moment| moment.reshape([-1]) }

      def standardized(x, axes, epsilon) = moments(x, axes).then { |mean, variance| (x - mean) * map(:sqrt, variance + epsilon).inverse }
    end
  end
end
