# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Initializers that TensorStream lacks, on `TensorStream`. Each also builds a value with `call(shape, dtype)`.
    module Initializers
      # The deviation of a standard normal that is cut at two deviations.
      CUT_DEVIATION = 0.87962566103423978
      private_constant :CUT_DEVIATION

      # Normal values.
      def random_normal_initializer(mean:, stddev:, seed:, dtype:)
        Initializers.shaped(:random_normal_initializer, seed, dtype) { |dims, type| TF.random_normal(dims, mean, stddev, type, seed) }
      end

      # Normal values within two deviations of the mean.
      def truncated_normal_initializer(mean:, stddev:, seed:, dtype:)
        Initializers.shaped(:truncated_normal_initializer, seed, dtype) do |dims, type|
          TF.truncated_normal(dims, mean, stddev, type, seed)
        end
      end

      # Values whose variance is `scale` over the number of inputs, of outputs, or their mean.
      def variance_scaling_initializer(scale:, mode:, distribution:, seed:, dtype:)
        check = Arguments.new(:variance_scaling_initializer)
        variance = check.positive(scale, "scale")
        fan = check.choice(mode, "mode", %i[fan_in fan_out fan_avg])
        kind = check.choice(distribution, "distribution", %i[truncated_normal normal untruncated_normal uniform])
        Initializers.shaped(:variance_scaling_initializer, seed, dtype) do |dims, type|
          deviation = Math.sqrt(variance / [Initializers.fans(dims).fetch(fan), 1.0].max)
          case kind
          when :uniform then TF.random_uniform(dims, -Math.sqrt(3) * deviation, Math.sqrt(3) * deviation, type, seed)
          when :untruncated_normal then TF.random_normal(dims, 0.0, deviation, type, seed)
          else TF.truncated_normal(dims, 0.0, deviation / CUT_DEVIATION, type, seed)
          end
        end
      end

      # Variance scaling by the mean of the inputs and the outputs.
      def glorot_normal_initializer(seed:, dtype:) = TF.variance_scaling_initializer(mode: "fan_avg", seed:, dtype:)

      # A random matrix with orthonormal rows or columns, times `gain`. All axes but the last count as one.
      def orthogonal_initializer(gain:, seed:, dtype:)
        Initializers.shaped(:orthogonal_initializer, seed, dtype) do |dims, type, check|
          check.refuse("the shape must have rank 2 or more, not #{dims}") if dims.size < 2
          sides = [dims.take(dims.size - 1).reduce(1, :*), dims.fetch(-1)]
          rows = _op(:orthonormalize, TF.random_normal(sides.sort, dtype: :float64, seed:))
          TF.cast(TF.reshape((sides == sides.sort) ? rows : TF.transpose(rows), dims) * check.float(gain, "gain", like: rows), type)
        end
      end

      Inference.define(:orthonormalize) { |op| op.dims(0) }
      Gradients.unsupported :orthonormalize

      # @api private
      def self.shaped(function, seed, dtype)
        Arguments.new(function).seed(seed)
        Inference::Types.check(dtype)
        ShapedInitializer.new(dtype) do |dims, type|
          Composite.build(function, nil) do |check|
            check.refuse("the shape must be known, but is #{dims.inspect}") unless dims&.all?
            check.refuse("the type must be floating-point, not #{type}") unless Inference::Types.float?(type || :float32)
            yield dims.to_a.compact, type || :float32, check
          end
        end
      end

      # @api private
      def self.fans(dims)
        *field, inputs, outputs = (dims.size < 2) ? [dims.first || 1] * 2 : dims
        fan_in, fan_out = field.reduce(inputs, :*).to_f, field.reduce(outputs, :*).to_f
        {fan_in:, fan_out:, fan_avg: (fan_in + fan_out) / 2.0}
      end
    end
  end
end
