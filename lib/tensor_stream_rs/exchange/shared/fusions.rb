# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Recognises functions that exporters write out op by op, each of which has a quicker or more stable form. Each
      # `fused_` method gets the operands of the pattern's last op, and gives nil if they do not match.
      module Fusions
        COMMUTATIVE_OPS = %w[Add Mul].freeze

        private

        # `x * (1 + erf(x / sqrt(2))) * 0.5`, with its three factors in any order.
        def fused_gelu(a, b)
          [[a, b], [b, a]].each do |inner, outer|
            product = inner&.made_by("Mul")
            next unless product

            [*product.inputs, outer].permutation(3) do |x, half, sum|
              return onnx("Gelu", x) if number?(half, 0.5) && one_plus_erf?(sum, x)
            end
          end
          nil
        end

        # Whether `sum` is `1 + erf(x / sqrt(2))`.
        def one_plus_erf?(sum, x)
          argument, = inputs_of(other_operand(sum, "Add", 1), "Erf")
          unscaled = other_operand(argument, "Div", Math.sqrt(2)) || other_operand(argument, "Mul", Math.sqrt(0.5))
          unscaled.equal?(x)
        end

        # `(x - mean) / sqrt(mean((x - mean)**2) + epsilon) * scale + offset`, along the last axis.
        def fused_layer_norm(scaled, offset)
          normalized, scale = inputs_of(scaled, "Mul")
          centred, deviation = inputs_of(normalized, "Div")
          radicand, = inputs_of(deviation, "Sqrt")
          variance, epsilon = inputs_of(radicand, "Add")
          x, mean = inputs_of(centred, "Sub")
          return unless x&.float? && epsilon&.constant&.rank == 0
          return unless row_mean_of(mean).equal?(x)
          return unless other_operand(row_mean_of(variance), "Pow", 2).equal?(centred)
          return unless long_vector?(scale) && offset.dims == scale.dims

          # Rows of one element broadcast against the scale. They normalise to zeros, and so do their repeats.
          x = x.expand(scale.shape) unless x.dims&.last == scale.dims.last
          op(:layer_norm, x, scale, offset, epsilon: epsilon.known)
        end

        # `log(sum(exp(x)))`, which overflows as it is written.
        def fused_log_sum_exp(sum)
          reduction = sum.made_by("ReduceSum")
          return unless reduction

          terms, *axes = reduction.inputs
          x, = inputs_of(terms, "Exp")
          onnx("ReduceLogSumExp", x, *axes, **reduction.attributes) if x
        end

        # The inputs of the node that made `value`, if that is an `op`; otherwise none.
        def inputs_of(value, op)
          value&.made_by(op)&.inputs || []
        end

        # If `value` is `op` of something and `number`, that something.
        def other_operand(value, op, number)
          a, b = inputs_of(value, op)
          return unless a && b
          return a if number?(b, number)

          b if COMMUTATIVE_OPS.include?(op) && number?(a, number)
        end

        # Whether `value` is `number`, as nearly as float32 can hold it, or float16 if the model has it in that.
        def number?(value, number)
          return false unless value.constant && value.dims == [] && value.float?

          nearest = value.stored_dtype ? Tensor.new(number, dtype: value.stored_dtype).to_a : number
          (value.known - nearest).abs <= 1e-7 * number
        end

        # If `value` is the mean of something along its last axis, which it keeps, that something.
        def row_mean_of(value)
          reduction = value.made_by("ReduceMean")
          return unless reduction && reduction.attributes.fetch(:keepdims, 1) == 1

          x, given_axes = reduction.inputs
          axes = integer_list(given_axes, reduction.attributes[:axes])
          x if axes == [-1] || (x.dims && axes == [x.rank - 1])
        end

        # A vector of one element would broadcast, which the fused op's scale and offset do not.
        def long_vector?(value)
          value.dims in [2..]
        end
      end
    end
  end
end
