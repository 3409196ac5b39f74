# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Einstein summation, on `TensorStream`. {Equation} parses the labels, and {Term} builds the ops.
    module Einsum
      # A sum of products, contracted from left to right with batched matrix products.
      #
      # @param equation [String] such as `"bij,bjk->bik"`. With no `->`, the result has the letters that occur once, in
      #   alphabetical order. `...` stands for axes that broadcast, and needs inputs of known rank.
      # @return [TensorStream::Tensor]
      def einsum(equation, *inputs, name:)
        Composite.build(:einsum, name) do |check|
          operands = inputs.map { |input| check.numeric(input, "each input") }
          HalfPrecision.compute(*operands) do |*tensors|
            shapes = tensors.map { |tensor| tensor.shape.shape }
            Einsum.evaluate(Equation.new(equation, shapes, check), tensors)
          end
        end
      end

      # @api private
      def self.evaluate(equation, tensors)
        terms = tensors.each_with_index.map do |tensor, position|
          Term.new(tensor, equation.inputs[position]).take_diagonals
        end
        product = terms.shift
        while (term = terms.shift)
          labels_still_needed = equation.output + terms.flat_map(&:labels)
          product = product.contract(term, labels_still_needed)
        end
        product.sum_to(equation.output).transpose_to(equation.output).tensor
      end
    end
  end
end
