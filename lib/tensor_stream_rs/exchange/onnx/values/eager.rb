# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Computes a constant while importing. The engine folds nothing that grows a weight, and keeps the source of what
      # it does fold, so unpacking and repacking are done here.
      module Eager
        # @yieldparam input [Value] `tensor`, in a graph of its own. The block may use no Value from outside.
        # @return [Tensor] the elements of the block's Value
        def self.compute(tensor)
          graph = TensorStream::Graph.new
          graph.numerics = :tensorflow
          graph.as_default do
            input = TensorStream.placeholder(tensor.dtype, shape: tensor.shape)
            result = Folding.new.during { yield(Value.of(input)).node }
            return TensorStream::Session.new(:rust_evaluator).run(result, feed_dict: {input => tensor}, as: :tensor)
          end
        end
      end
    end
  end
end
