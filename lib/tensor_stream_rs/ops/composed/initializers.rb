# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Initializers that TensorStream lacks, on `TensorStream`. Each also builds a value with `call(shape, dtype)`.
    module Initializers
      # The standard deviation that is left when a standard normal is truncated at two deviations.
      TRUNCATED_STDDEV = 0.87962566103423978
      private_constant :TRUNCATED_STDDEV

      # Normal values.
      def random_normal_initializer(mean:, stddev:, seed:, dtype:)
        Initializers.build(:random_normal_initializer, seed, dtype) do |dims, type|
          TF.random_normal(dims, mean, stddev, type, seed)
        end
      end

      # Normal values within two deviations of the mean.
      def truncated_normal_initializer(mean:, stddev:, seed:, dtype:)
        Initializers.build(:truncated_normal_initializer, seed, dtype) do |dims, type|
          TF.truncated_normal(dims, mean, stddev, type, seed)
        end
      end

      # Values whose variance is `scale` over the number of inputs, of outputs, or their mean.
      def variance_scaling_initializer(scale:, mode:, distribution:, seed:, dtype:)
        check = Arguments.new(:variance_scaling_initializer)
        checked_scale = check.positive(scale, "scale")
        fan_mode = check.choice(mode, "mode", %i[fan_in fan_out fan_avg])
        kind = check.choice(distribution, "distribution", %i[truncated_normal normal untruncated_normal uniform])

        Initializers.build(:variance_scaling_initializer, seed, dtype) do |dims, type|
          fan = [Initializers.fan(dims, fan_mode), 1.0].max
          stddev = Math.sqrt(checked_scale / fan)
          case kind
          when :uniform
            limit = Math.sqrt(3) * stddev
            TF.random_uniform(dims, -limit, limit, type, seed)
          when :untruncated_normal
            TF.random_normal(dims, 0.0, stddev, type, seed)
          else
            TF.truncated_normal(dims, 0.0, stddev / TRUNCATED_STDDEV, type, seed)
          end
        end
      end

      # Variance scaling by the mean of the inputs and the outputs.
      def glorot_normal_initializer(seed:, dtype:)
        TF.variance_scaling_initializer(mode: "fan_avg", seed:, dtype:)
      end

      # A random matrix with orthonormal rows or columns, times `gain`. All axes but the last count as one.
      def orthogonal_initializer(gain:, seed:, dtype:)
        Initializers.build(:orthogonal_initializer, seed, dtype) do |dims, type, check|
          check.refuse("the shape must have rank 2 or more, not #{dims}") if dims.size < 2

          rows = dims.take(dims.size - 1).reduce(1, :*)
          columns = dims.fetch(-1)
          # `orthonormalize` works on rows, so a tall matrix is made wide and then transposed.
          wide = _op(:orthonormalize, TF.random_normal([rows, columns].sort, dtype: :float64, seed:))
          matrix = (rows <= columns) ? wide : TF.transpose(wide)
          scaled = TF.reshape(matrix, dims) * check.float(gain, "gain", like: wide)
          TF.cast(scaled, type)
        end
      end

      Inference.define(:orthonormalize) { |op| op.dims(0) }
      Gradients.unsupported :orthonormalize

      # An initializer that calls the block once it is given a variable's shape and type.
      # @api private
      def self.build(function, seed, dtype)
        Arguments.new(function).seed(seed)
        Types.check(dtype)
        ShapedInitializer.new(dtype) do |dims, requested_type|
          Composite.build(function, nil) do |check|
            type = requested_type || :float32
            check.refuse("the shape must be known, but is #{dims.inspect}") unless dims&.all?
            check.refuse("the type must be floating-point, not #{type}") unless Types.float?(type)

            yield dims.to_a.compact, type, check
          end
        end
      end

      # How many inputs or outputs a unit has, for weights of shape [window..., inputs, outputs].
      # A vector's length counts as both.
      # @api private
      def self.fan(dims, mode)
        return (dims.first || 1).to_f if dims.size < 2

        window_size = dims.take(dims.size - 2).reduce(1, :*)
        fan_in = (window_size * dims.fetch(-2)).to_f
        fan_out = (window_size * dims.fetch(-1)).to_f
        case mode
        when :fan_in then fan_in
        when :fan_out then fan_out
        else (fan_in + fan_out) / 2.0
        end
      end
    end
  end
end
