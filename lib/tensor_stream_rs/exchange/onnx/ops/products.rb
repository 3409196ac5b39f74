# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's matrix products.
    class Call
      define("MatMul") { |a, b| matmul(a, b) }

      define "Gemm" do |a, b, c = nil, alpha: 1.0, beta: 1.0, trans_a: 0, trans_b: 0|
        product = matmul(trans_a.zero? ? a : swapped(a), trans_b.zero? ? b : swapped(b))
        addend = c unless beta.zero?
        if alpha == 1 && [0, 1].include?(beta)
          weighted_sum(product, alpha, addend, beta)
        else
          # The factors are floats even where the matrices are integers.
          product.in_floats { |real| weighted_sum(real, alpha, addend&.cast(real.dtype), beta) }
        end
      end

      define("Einsum") { |first, *others, equation:| apply(first, *others) { |*terms| TensorStream.einsum(equation.delete(" "), *terms) } }

      def weighted_sum(product, alpha, addend, beta)
        product *= alpha if alpha != 1
        return product unless addend

        product + ((beta == 1) ? addend : addend * beta)
      end

      def swapped(x) = x.dims ? x.move_axis(-1, -[x.rank, 2].min) : x.transpose([1, 0])

      # A vector is a row on the left and a column on the right. An operand of unknown rank fails in the run if it is one.
      def matmul(a, b)
        return matmul(a, b.unsqueeze([1])).squeeze([-1]) if b.dims&.size == 1
        return matmul(a.unsqueeze([0]), b).squeeze([-2]) if a.dims&.size == 1

        op(:mat_mul, a, b)
      end
    end
  end
end
