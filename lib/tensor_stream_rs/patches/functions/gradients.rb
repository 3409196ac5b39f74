# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream walks every path again for every variable, with rules that are missing or wrong. Replace that.
    module Differentiation
      def gradients(tensor_ys, wrt_xs, grad_ys: nil, name: "gradients", stop_gradients: nil, unconnected_gradients: "zero")
        zeros = {"zero" => true, "none" => false}.fetch(unconnected_gradients.to_s.downcase) do
          raise TensorStream::ValueError, "unconnected_gradients must be zero or none, not #{unconnected_gradients.inspect}"
        end
        weights = (tensor_ys.is_a?(Array) || (grad_ys in [_])) ? grad_ys : [grad_ys]
        Gradients::Differentiation.gradients(tensor_ys, wrt_xs, name:, stops: stop_gradients, weights:, zeros:)
      end
    end

    # The older entry point, for one source.
    module Derivative
      def derivative(tensor, wrt_dx, options = {})
        TensorStream.gradients(tensor, [wrt_dx], stop_gradients: options[:stop_gradients]).first
      end
    end

    # TensorStream's own ops were defined before this loads, so only a user's rules arrive here.
    module UserGradients
      def define_operation(op_code, &block)
        super.tap { |maker| Gradients.adopt(op_code, maker.gradient) if maker.gradient }
      end
    end
  end
end
