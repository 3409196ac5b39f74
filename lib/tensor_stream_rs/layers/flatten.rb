# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Merges all axes but the batch.
    class Flatten < Layer
      # @param channels_first [Boolean, nil] true puts the last axis first, which is the order that
      #   PyTorch's convolutional models have
      def initialize(channels_first: nil, name: nil)
        super(name:)
        @channels_first = channels_first
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = TF.convert_to_tensor(input)
        size = x.shape[1..].num_elements
        refuse("needs to know all its input's lengths but the batch, and has #{x.shape.shape.inspect}") unless size

        rank = x.shape.ndims
        # With one channel, or with one position, both orders give the same row.
        @order_matters = rank > 2 && x.shape[-1].value.between?(2, size - 1)
        x = TF.transpose(x, [0, rank - 1, *1...rank - 1]) if @channels_first && @order_matters
        TF.reshape(x, [-1, size])
      end

      # @api private
      def from_pytorch(tensors)
        return tensors unless @order_matters && @channels_first.nil?

        refuse("needs channels_first: true to suit PyTorch's weights after a convolution, " \
          "or else channels_first: false")
      end
    end
  end
end
