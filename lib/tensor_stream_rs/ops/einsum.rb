# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Einstein summation, on `TensorStream`.
    module Einsum
      # A sum of products, contracted from left to right with batched matrix products.
      #
      # @param equation [String] such as `"bij,bjk->bik"`. With no `->`, the result has the letters that occur once, in
      #   alphabetical order. `...` stands for axes that broadcast, and needs inputs of known rank.
      # @return [TensorStream::Tensor]
      def einsum(equation, *inputs, name:)
        Composite.build(:einsum, name) do |check|
          HalfPrecision.compute(*inputs.map { |input| check.numeric(input, "each input") }) do |*tensors|
            parsed = Equation.new(equation, tensors.map { |tensor| tensor.shape.shape }, check)
            terms = tensors.zip(parsed.inputs).map { |tensor, labels| Term.new(tensor, labels).diagonals }
            product = (1...terms.size).reduce(terms.fetch(0)) do |left, position|
              left.contract(terms.fetch(position), parsed.output + terms.drop(position + 1).flat_map(&:labels))
            end
            product.sum_to(parsed.output).arrange(parsed.output).tensor
          end
        end
      end
    end
  end
end
