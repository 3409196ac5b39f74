# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Normalisations. The channels are along axis 1.
      class Normalization < Importer
        include Shared::Padding
        include Shared::Statistics

        # LRN builds a slice for each channel of its window.
        MAX_LRN_WINDOW = 1024

        define "BatchNormalization" do |x, scale, bias, mean, variance,
          epsilon: 1e-5, momentum: 0.9, spatial: 1, training_mode: 0|

          # Then each element of a sample has statistics of its own.
          next (x - mean) * inverse_root(variance + epsilon) * scale + bias if spatial.zero? && training_mode.zero?
          next batch_norm(x, scale, bias, Moments.new(mean, variance), epsilon) if training_mode.zero?

          batch = channel_moments(x)
          [
            batch_norm(x, scale, bias, batch, epsilon),
            moving_average(mean, batch.mean, momentum),
            moving_average(variance, batch.variance, momentum)
          ]
        end

        define "InstanceNormalization" do |x, scale, bias, epsilon: 1e-5|
          per_channel(standardized(x, (2...x.rank).to_a, epsilon), scale, bias)
        end

        define "GroupNormalization" do |x, scale, bias, num_groups:, epsilon: 1e-5, stash_type: 1|
          group_size = product(x.sizes.drop(1)) / num_groups
          groups = standardized(x.reshape([x.size(0), num_groups, group_size]), [2], epsilon)
          # Opset 18 scales each group, and later ones each channel.
          next per_channel(groups, scale, bias).reshape(x.shape) if opset < 21

          groups.reshape(x.shape) * scale.along(1, x) + bias.along(1, x)
        end

        define "LayerNormalization" do |x, scale, bias = nil, axis: -1, epsilon: 1e-5, stash_type: 1|
          axes = axes_from(x, axis)
          result = layer_norm(x, axes, scale, bias, epsilon)
          next result if output_count == 1

          statistics = moments(x.cast(Onnx.dtype(stash_type)), axes)
          [result, statistics.mean, inverse_root(statistics.variance + epsilon)]
        end

        define "RMSNormalization" do |x, scale, axis: -1, epsilon: 1e-5, stash_type: 1|
          rms_norm(x, scale, axis, epsilon)
        end

        # ONNX Runtime's own, though it is in ONNX's domain.
        define "SimplifiedLayerNormalization" do |x, scale, axis: -1, epsilon: 1e-5, stash_type: 1|
          result = rms_norm(x, scale, axis, epsilon)
          output_wanted?(1) ? [result, inverse_rms(x, axis, epsilon)] : result
        end

        define "MeanVarianceNormalization" do |x, axes: [0, 2, 3], epsilon: 1e-9|
          statistics = moments(x, axes.empty? ? nil : axes)
          (x - statistics.mean) / (map(:sqrt, statistics.variance) + epsilon)
        end

        define "LpNormalization" do |x, axis: -1, p: 2|
          is_euclidean = choose(:p, p, {1 => false, 2 => true})
          powers = is_euclidean ? x * x : map(:abs, x)
          total = powers.reduce(:sum, [axis], keepdims: true)
          # A row of zeros stays zeros.
          total = where(map(:equal, total, 0), 1, total)
          x / (is_euclidean ? map(:sqrt, total) : total)
        end

        define "LRN" do |x, size:, alpha: 1e-4, beta: 0.75, bias: 1.0|
          raise LimitError, "a window of #{size} channels is too large" if size > MAX_LRN_WINDOW

          margins = Array.new(x.rank) { |axis| (axis == 1) ? [(size - 1) / 2, size / 2] : [0, 0] }
          squares = padded(x * x, margins)
          shifted = (0...size).map { |start| squares.slice(1, start, x.size(1) + start) }
          x * map(:pow, shifted.reduce(:+) * (alpha / size) + bias, -beta)
        end

        private

        def inverse_root(x) = map(:sqrt, x).reciprocal

        def rms_norm(x, scale, axis, epsilon)
          suits_kernel = axes_from(x, axis).one? && scale.dims&.size == 1 && [x.dtype, scale.dtype].all?(:float32)
          return op(:rms_norm, x, scale, epsilon:) if suits_kernel && inference_only?

          (x * inverse_rms(x, axis, epsilon)).cast(scale.dtype) * scale
        end

        def inverse_rms(x, axis, epsilon)
          mean_square = (x * x).reduce(:mean, axes_from(x, axis), keepdims: true)
          inverse_root(mean_square + epsilon)
        end

        def standardized(x, axes, epsilon)
          statistics = moments(x, axes)
          (x - statistics.mean) * inverse_root(statistics.variance + epsilon)
        end

        def per_channel(x, scale, bias)
          x * scale.along(1, x) + bias.along(1, x)
        end

        # `axis` and all after it. The last axis needs no rank.
        def axes_from(x, axis)
          (axis == -1) ? [-1] : (x.axis(axis)...x.rank).to_a
        end

        def layer_norm(x, axes, scale, bias, epsilon)
          if axes.one? && [scale, bias].compact.all? { |vector| vector.dims&.size == 1 }
            return op(:layer_norm, x, scale, bias || Value.from(0, x.dtype).expand(scale.shape), epsilon:)
          end

          scaled = standardized(x, axes, epsilon) * scale
          bias ? scaled + bias : scaled
        end

        def moving_average(average, latest, momentum)
          average * momentum + latest.cast(average.dtype) * (1 - momentum)
        end

        def batch_norm(x, scale, bias, statistics, epsilon)
          mean = statistics.mean.cast(x.dtype)
          bias = bias.cast(x.dtype)
          factor = scale.cast(x.dtype) / map(:sqrt, statistics.variance.cast(x.dtype) + epsilon)
          convolution = x.made_by("Conv")
          return scaled_convolution(x, convolution, factor, bias, mean) if convolution && mean.invariant?
          return (x - mean) * factor + bias if x.rank <= 2

          per_channel(x - mean.along(1, x), factor, bias)
        end

        # Merges the convolution's own bias into the norm's. That leaves one scale and one bias, which the convolution's
        # kernel applies as its epilogue.
        def scaled_convolution(x, convolution, factor, bias, mean)
          images, weights, own_bias = convolution.inputs
          return per_channel(x, factor, -mean * factor + bias) unless own_bias

          sums = onnx("Conv", images, weights, **convolution.attributes)
          per_channel(sums, factor, (own_bias - mean) * factor + bias)
        end
      end
    end
  end
end
