# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Computes something about one tensor, in a graph of its own.
    module Scratch
      # @yieldreturn [Array<TensorStream::Tensor>] what to compute from the tensor's placeholder
      # @return [Array<Tensor>]
      def self.run(tensor)
        Training.in_new_graph do
          input = TF.placeholder(tensor.dtype, tensor.shape)
          Training.new_session.run(yield(input), feed_dict: {input => tensor}, as: :tensor)
        end
      end
    end
  end
end
