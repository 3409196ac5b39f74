# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's matrix products.
    class Call
      define("MatMul") { |a, b| matmul(a, b) }

      define "Gemm" do |a, b, c = nil, alpha: 1.0, beta: 1.0, trans_a: 0, trans_b: 0|
        product = matmul(trans_a.zero? ? a : swapped(a), trans_b.zero? ? b : swapped(b))
        product *= alpha if alpha != 1
        next product if c.nil? || beta.zero?

        product + ((beta == 1) ? c : c * beta)
      end

      define("Einsum") { |first, *others, equation:| apply(first, *others) { |*terms| TensorStream.einsum(equation.delete(" "), *terms) } }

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
