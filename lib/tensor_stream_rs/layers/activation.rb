# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Applies a function with no weights.
    class Activation < Layer
      NAMES = %i[relu relu6 gelu silu elu selu leaky_relu softplus sigmoid tanh softmax log_softmax].freeze
      private_constant :NAMES

      # @param given [Symbol, #call, nil] one of `TensorStream.nn`'s activations, a function of a tensor,
      #   or nil for none
      # @return [#call]
      def self.function(given)
        return :itself.to_proc if given.nil?
        return given if given.respond_to?(:call)

        known = NAMES.find { |name| name.name == given.to_s }
        return TF.nn.method(known) if known

        raise TensorStream::ValueError,
          "an activation must be a lambda or one of #{NAMES.join(", ")}, not #{given.inspect}"
      end

      # @param function [Symbol, #call] as for {.function}
      def initialize(function, name: nil)
        super(name:)
        @function = Activation.function(function)
      end

      # @return [TensorStream::Tensor]
      def call(input) = @function.call(input)
    end
  end
end
