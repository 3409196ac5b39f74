# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Matrix products.
      class Products < Importer
        include Shared::QuantizedProducts

        define("MatMul") { |a, b| matmul(a, b) }

        # alpha * a * b + beta * c
        define "Gemm" do |a, b, c = nil, alpha: 1.0, beta: 1.0, trans_a: 0, trans_b: 0|
          a = as_rows(a) if opset < ImpliedRanks::GEMM_OF_ANY_RANK
          a = swap_last_axes(a) unless trans_a.zero?
          b = swap_last_axes(b) unless trans_b.zero?
          c = nil if beta.zero?
          product = matmul(a, b)
          next weighted_sum(product, alpha, c, beta) if alpha == 1 && [0, 1].include?(beta)

          # The factors are floats even where the matrices are integers.
          product.in_floats { |real| weighted_sum(real, alpha, c&.cast(real.dtype), beta) }
        end

        # With `trans_batch_a`, the rows of `a` come before its batch axes.
        define "com.microsoft.FusedMatMul" do |a, b,
          alpha: 1.0, trans_a: 0, trans_b: 0, trans_batch_a: 0, trans_batch_b: 0|

          a = a.move_axis(0, -2) unless trans_batch_a.zero?
          b = b.move_axis(0, -2) unless trans_batch_b.zero?
          a = swap_last_axes(a) unless trans_a.zero?
          b = swap_last_axes(b) unless trans_b.zero?
          weighted_sum(matmul(a, b), alpha, nil, 0.0)
        end

        define "Einsum" do |first, *others, equation:|
          equation = equation.delete(" ")
          terms = with_letters_broadcast([first, *others], equation.partition("->").first.split(",", -1))
          # An equation that does not suit its operands is a fault in the file.
          node = BuildContext.with(check_shapes: true) { TensorStream.einsum(equation, *terms.map(&:node)) }
          Value.of(node, weight: weight_from?(terms))
        end

        private

        # In ONNX an axis of length 1 broadcasts against the others of its letter. `TensorStream.einsum` refuses that.
        def with_letters_broadcast(operands, terms)
          axes = operands.each_with_index.map { |x, position| lettered_axes(x, terms.fetch(position, "")) }
          sizes = {}
          operands.each_with_index do |x, position|
            axes.fetch(position).each { |axis, letter| (sizes[letter] ||= []) << x.size(axis) }
          end
          lengths = sizes.select { |_, uses| uses.size > 1 }.transform_values { |uses| broadcast_length(uses) }
          operands.each_with_index.map do |x, position|
            shared = axes.fetch(position).select { |_, letter| lengths.key?(letter) }
            grown(x, shared.transform_values { |letter| lengths.fetch(letter) })
          end
        end

        def broadcast_length(sizes)
          known = sizes.find { |size| size.constant && size.known != 1 }
          known || sizes.reduce { |length, size| where(map(:equal, length, 1), size, length) }
        end

        # @param lengths [Hash{Integer => Value}] what some of its axes broadcast to
        def grown(x, lengths)
          wanted = lengths.select { |axis, length| length.known != 1 && [nil, 1].include?(x.size(axis).known) }
          wanted.empty? ? x : x.expand(Array.new(x.rank) { |axis| wanted.fetch(axis, 1) })
        end

        # @return [Hash{Integer => String}] the letter of each axis that is not under `...`; none if they do not fit
        def lettered_axes(x, term)
          before, ellipsis, after = term.partition("...")
          return {} if ellipsis.empty? && x.dims.nil?

          spare = x.rank - before.size - after.size
          return {} if spare.negative?

          letters = before + after
          (0...letters.size).to_h { |at| [(at < before.size) ? at : at + spare, letters[at].to_s] }
        end

        def weighted_sum(product, alpha, addend, beta)
          product *= alpha unless alpha == 1
          return product unless addend

          addend *= beta unless beta == 1
          product + addend
        end

        # ONNX Runtime's Gemm takes a vector for one row. PyTorch's exports need that for a squeezed batch of one.
        def as_rows(x)
          return x.with_rank(2) if x.dims
          return x.with_checked_rank(2) if x.is_a?(Encoded)

          x.reshape([-1, x.length(-1)])
        end

        def swap_last_axes(x)
          return x.transpose([1, 0]) unless x.dims

          (x.rank == 1) ? x : x.move_axis(-1, -2)
        end

        # A vector is a row on the left and a column on the right.
        def matmul(a, b)
          return matmul(a, b.unsqueeze([1])).squeeze([-1]) if b.dims&.size == 1
          return matmul(a.unsqueeze([0]), b).squeeze([-2]) if a.dims&.size == 1
          return product_of_unknown_ranks(a, b) unless a.dims && b.dims

          dequantized_product(a, b) || op(:mat_mul, a, b)
        end

        # By a matrix, each row of `a` can be multiplied by itself, whatever its rank. Otherwise this takes both for
        # matrices, and a vector fails in the run.
        def product_of_unknown_ranks(a, b)
          return op(:mat_mul, a.unsqueeze([-2]), b).squeeze([-2]) if b.dims&.size == 2 && !inference_only?

          @scope.note_varying_rank
          dequantized_product(a, b) || op(:mat_mul, a, b)
        end
      end
    end
  end
end
