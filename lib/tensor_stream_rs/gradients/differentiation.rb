# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # TensorStream walks every path again for every variable, with rules that are missing or wrong. Replace that.
    # @api private
    module Differentiation
      def gradients(tensor_ys, wrt_xs, name: "gradients", stop_gradients: nil)
        Backpropagation.gradients(tensor_ys, wrt_xs, name: name, stops: stop_gradients)
      end

      TensorStream::Ops.prepend(self)

      # The older entry point, for one source.
      module Derivative
        def derivative(tensor, wrt_dx, options = {})
          TensorStream.gradients(tensor, [wrt_dx], stop_gradients: options[:stop_gradients]).first
        end

        TensorStream::MathGradients.singleton_class.prepend(self)
      end

      # TensorStream's own ops were defined before this loads, so only a user's rules arrive here.
      module UserRules
        def define_operation(op_code, &block)
          super.tap { |maker| Gradients.adopt(op_code, maker.gradient) if maker.gradient }
        end

        TensorStream::OpMaker.singleton_class.prepend(self)
      end
    end
  end
end
