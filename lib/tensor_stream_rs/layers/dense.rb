# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # `activation(input * kernel + bias)`, along the last axis.
    class Dense < Layer
      # @param activation [Symbol, #call, nil] as for {Activation.function}
      # @param initializer [TensorStream::Initializer, nil] of the kernel; Glorot's by default
      def initialize(units, activation: nil, bias: true, initializer: nil, name: nil)
        super(name:)
        @units = count(units, "units")
        @activation = Activation.function(activation)
        @bias = bias
        @initializer = initializer
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        rank = x.shape.ndims
        refuse("takes rows of features, not shape #{x.shape.shape}") if rank && rank < 2

        kernel = weight(:kernel, [features(x), @units], initializer: @initializer, dtype: x.dtype)
        y = TF.matmul(x, kernel)
        y += weight(:bias, [@units], initializer: TF.zeros_initializer, dtype: x.dtype) if @bias
        @activation.call(y)
      end

      # @api private
      def from_pytorch(tensors)
        tensors.to_h do |name, tensor|
          (name == "weight") ? ["kernel", tensor.transpose] : [name, tensor]
        end
      end
    end
  end
end
