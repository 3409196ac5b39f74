# frozen_string_literal: true

require_relative "einsum/equation"
require_relative "einsum/term"

module TensorStreamRs
  module Ops
    # Einstein summation, on `TensorStream`.
    module Einsum
      # A sum of products, contracted from left to right with batched matrix products.
      #
      # @param equation [String] such as `"bij,bjk->bik"`. With no `->`, the result has the letters that occur once, in
      #   alphabetical order. `...` stands for axes that broadcast, and needs inputs of known rank.
      # @return [TensorStream::Tensor]
      def einsum(equation, *inputs, name: nil)
        Composite.build(:einsum, name) do |check|
          tensors = inputs.map { |input| check.numeric(input, "each input") }
          parsed = Equation.new(equation, tensors.map { |tensor| tensor.shape.shape }, check)
          first, *rest = tensors.zip(parsed.inputs).map { |tensor, labels| Term.new(tensor, labels).diagonals }
          product = rest.each_with_index.reduce(first) do |left, (right, position)|
            left.contract(right, parsed.output + rest.drop(position + 1).flat_map(&:labels))
          end
          product.sum_to(parsed.output).arrange(parsed.output).tensor
        end
      end

      TensorStream.extend(self)
    end
  end
end
