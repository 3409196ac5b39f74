# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Finds the functions that exporters write out op by op, each of which has a quicker or more stable form.
    class Call
      # `x * (1 + erf(x / sqrt(2))) * 0.5`, with its factors in any order.
      def fused_gelu(a, b)
        [[*a.made_by("Mul")&.inputs, b], [*b.made_by("Mul")&.inputs, a]].each do |factors|
          factors.permutation(3) do |x, half, sum|
            argument = other_operand(sum, "Add", 1)&.made_by("Erf")&.inputs&.first if number?(half, 0.5)
            if argument && [other_operand(argument, "Div", Math.sqrt(2)), other_operand(argument, "Mul", Math.sqrt(0.5))].include?(x)
              return gelu(x, "none")
            end
          end
        end
        nil
      end

      # `(x - mean) / sqrt(mean((x - mean)**2) + epsilon) * scale + offset`, along the last axis.
      def fused_layer_norm(product, offset)
        normal, scale = product.made_by("Mul")&.inputs
        centred, root = normal&.made_by("Div")&.inputs
        variance, epsilon = root&.made_by("Sqrt")&.inputs&.first&.made_by("Add")&.inputs
        x, mean = centred&.made_by("Sub")&.inputs
        return unless x && epsilon&.constant&.rank&.zero?
        return unless row_mean_of(mean).equal?(x) && other_operand(row_mean_of(variance), "Pow", 2).equal?(centred)

        if x.float? && [scale, offset].all? { |vector| vector.dims&.size == 1 && vector.dims.first.to_i > 1 }
          op(:layer_norm, x, scale, offset, epsilon: epsilon.known)
        end
      end

      # `log(sum(exp(x)))`, which overflows as it is written.
      def fused_log_sum_exp(sum)
        origin = sum.made_by("ReduceSum") or return
        terms, *axes = origin.inputs
        powers = terms&.made_by("Exp")
        run("ReduceLogSumExp", powers.inputs + axes, origin.attributes) if powers
      end

      def number?(value, number) = value.dims == [] && value.constant && value.float? && (value.known - number).abs <= 1e-7 * number

      # The other operand, if `value` applies `op` to it and to that number.
      def other_operand(value, op, number)
        a, b = value&.made_by(op)&.inputs
        return a if b && number?(b, number)

        b if a && %w[Add Mul].include?(op) && number?(a, number)
      end

      def row_mean_of(value)
        origin = value.made_by("ReduceMean") or return
        x, axes = origin.inputs
        x if origin.attributes.fetch(:keepdims, 1) == 1 && [[-1], [x.dims&.size&.pred]].include?(listed(axes, origin.attributes[:axes]))
      end
    end
  end
end
