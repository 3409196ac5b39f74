# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # Makes any optimizer step by the mean of the ranks' gradients.
    class Optimizer < TensorStream::Train::Optimizer
      # @param optimizer [TensorStream::Train::Optimizer]
      # @param reduction [Symbol] `:mean` or `:sum`
      def initialize(optimizer, reduction: :mean)
        check = Ops::Arguments.new(:"Distributed::Optimizer")
        check.refuse("needs an optimizer, not #{optimizer.class}") unless optimizer.is_a?(TensorStream::Train::Optimizer)
        super(name: optimizer.name, use_locking: false)
        @optimizer, @mean = optimizer, check.choice(reduction, "reduction", %i[mean sum]) == :mean
      end

      # @return [Array] pairs of a gradient that is the same on every rank, and its variable
      def compute_gradients(loss, variables = nil, var_list: variables, **options)
        # Scaling the loss spares a sweep over the gradients.
        scaled = @mean && Distributed.size > 1 && loss.is_a?(TensorStream::Tensor) && !options[:grad_loss]
        combine(@optimizer.compute_gradients(scaled ? loss / Distributed.size : loss, var_list:, **options), scaled:)
      end

      # Gradients that do not come from {#compute_gradients} are combined first.
      # @return [TensorStream::Tensor]
      def apply_gradients(grads_and_vars, step = nil, global_step: step, name: nil)
        @optimizer.apply_gradients(combine(grads_and_vars), global_step:, name:)
      end

      # Combines the ranks' gradients, but for those that are combined already.
      # @param grads_and_vars [Array] pairs of a gradient or nil, and its variable
      # @return [Array] such pairs
      def combine(grads_and_vars, scaled: false)
        pairs = grads_and_vars.map { |gradient, variable| [TensorStream.convert_to_tensor(gradient), variable] }
        return pairs if Distributed.size == 1

        done = GradientSum.summed(pairs)
        open = pairs.select { |gradient, _| gradient && !done.include?(gradient.op) }
        GradientSum.new(open).build.each_with_index { |sum, at| open[at][0] = (@mean && !scaled) ? sum / Distributed.size : sum }
        pairs
      end

      # @return [Object] that of the optimizer inside
      def learning_rate = @optimizer.learning_rate

      # @param rate [Numeric, TensorStream::Tensor]
      def learning_rate=(rate)
        @optimizer.learning_rate = rate
      end

      # @return [TensorStream::Variable, nil] a slot of the optimizer inside
      def get_slot(variable, name) = @optimizer.get_slot(variable, name)

      # @return [Array<String>]
      def get_slot_names = @optimizer.get_slot_names

      private

      def initialize_copy(_original)
        @optimizer = @optimizer.dup
      end
    end
  end
end
