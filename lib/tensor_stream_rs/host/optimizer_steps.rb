# frozen_string_literal: true

require_relative "../optimization"

module TensorStreamRs
  module Host
    # Optimizers misread `grad_loss`, fail on a nil gradient, and say nothing when they train nothing.
    module OptimizerSteps
      def compute_gradients(loss, var_list: nil, grad_loss: nil)
        return Optimization.gradients(loss, Optimization.checked(var_list), grad_loss) if var_list

        variables = loss.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES)
        loss.graph.variable_names.former_slots.note_default_list(self, variables)
        Optimization.gradients(loss, variables, grad_loss)
      end

      def apply_gradients(grads_and_vars, global_step: nil, name: nil)
        pairs = Optimization.applicable(grads_and_vars)
        if pairs.empty?
          warn "tensor_stream_rs: #{@name} has no variable with a gradient, so it trains nothing."
          return global_step ? global_step.assign_add(1) : TensorStream.group([], name:)
        end

        super(pairs, global_step:, name:).tap { @rate_is_built = true }
      end

      TensorStream::Train::Optimizer.prepend(self)

      # The rate is read when a step is built, so setting it afterwards does not change that step.
      module LateRates
        def learning_rate=(rate)
          if @rate_is_built
            warn "tensor_stream_rs: learning_rate= does not change the steps that #{@name} has already built. " \
              "To vary the rate, give the optimizer a placeholder or a variable."
          end
          @rate_is_built = false
          super
        end

        %i[Adadelta Adagrad Adam GradientDescent RMSProp].each { |kind| TensorStream::Train.const_get(:"#{kind}Optimizer").prepend(self) }
      end
    end
  end
end
