# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Computes something about one tensor, in a graph of its own.
    module Scratch
      # @yieldreturn [Array<TensorStream::Tensor>] what to compute from the tensor's placeholder
      # @return [Array<Tensor>]
      def self.run(tensor)
        results = []
        TF.graph.as_default do |graph|
          graph.numerics = :tensorflow
          input = TF.placeholder(tensor.dtype, tensor.shape)
          results = TensorStream::Session.new(:rust_evaluator).run(yield(input), feed_dict: {input => tensor}, as: :tensor)
        end
        results
      end
    end
  end
end
