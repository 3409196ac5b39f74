# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `gradients` walks every path again for every variable, with rules that are missing or wrong.
    # This replaces it with one reverse pass (see gradients/).
    module GradientsFunction
      def gradients(ys, xs, grad_ys: nil, name: "gradients", stop_gradients: nil, unconnected_gradients: "zero")
        zeros = GradientsFunction.zeros_for_unconnected?(unconnected_gradients)
        # A single y may come with its weight bare, or in an Array of one.
        weights_are_listed = ys.is_a?(Array) || (grad_ys in [_])
        weights = weights_are_listed ? grad_ys : [grad_ys]
        Gradients::Differentiation.gradients(ys, xs, name:, stops: stop_gradients, weights:, zeros:)
      end

      def self.zeros_for_unconnected?(setting)
        case setting.to_s.downcase
        when "zero" then true
        when "none" then false
        else raise TensorStream::ValueError, "unconnected_gradients must be zero or none, not #{setting.inspect}"
        end
      end
    end

    # `MathGradients.derivative` is a second way into TensorStream's own walk, for one source.
    module Derivative
      def derivative(tensor, source, options = {})
        TensorStream.gradients(tensor, [source], stop_gradients: options[:stop_gradients]).first
      end
    end

    # Passes the gradient rule of a user's own op on to the reverse pass. TensorStream's ops were defined before this
    # gem loaded, so their rules do not come through here.
    module UserGradients
      def define_operation(op_code, &block)
        maker = super
        Gradients.adopt(op_code, maker.gradient) if maker.gradient
        maker
      end
    end
  end
end
