# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # Makes any optimizer step by the mean of the ranks' gradients.
    class Optimizer < TensorStream::Train::Optimizer
      # @param optimizer [TensorStream::Train::Optimizer]
      # @param reduction [Symbol] `:mean` or `:sum`
      def initialize(optimizer, reduction: :mean)
        check = Ops::Arguments.new(:"Distributed::Optimizer")
        unless optimizer.is_a?(TensorStream::Train::Optimizer)
          check.refuse("needs an optimizer, not #{optimizer.class}")
        end

        super(name: optimizer.name, use_locking: false)
        @optimizer = optimizer
        @mean = check.choice(reduction, "reduction", %i[mean sum]) == :mean
      end

      # @return [Array] pairs of a gradient that is the same on every rank, and its variable
      def compute_gradients(loss, variables = nil, var_list: variables, **options)
        # Dividing the loss by the number of ranks is cheaper than dividing every gradient.
        scaled = @mean && Distributed.size > 1 && loss.is_a?(TensorStream::Tensor) && !options[:grad_loss]
        own_loss = scaled ? loss / Distributed.size : loss
        own_pairs = @optimizer.compute_gradients(own_loss, var_list:, **options)
        combine(own_pairs, scaled:)
      end

      # Gradients that do not come from {#compute_gradients} are combined first.
      # @return [TensorStream::Tensor]
      def apply_gradients(grads_and_vars, step = nil, global_step: step, name: nil)
        @optimizer.apply_gradients(combine(grads_and_vars), global_step:, name:)
      end

      # Combines the ranks' gradients, but for those that are combined already.
      # @param grads_and_vars [Array] pairs of a gradient or nil, and its variable
      # @param scaled [Boolean] whether the gradients are already divided by the number of ranks
      # @return [Array] such pairs
      def combine(grads_and_vars, scaled: false)
        terms = grads_and_vars.map do |gradient, variable|
          GradientSum::Term.new(TensorStream.convert_to_tensor(gradient), variable)
        end
        combine_in_place(terms.select(&:gradient), divide: @mean && !scaled) if Distributed.size > 1
        terms.map { |term| [term.gradient, term.variable] }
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

      def combine_in_place(terms, divide:)
        summed = GradientSum.summed_nodes(terms.map(&:gradient))
        local_terms = terms.reject { |term| summed.include?(term.gradient.op) }
        sums = GradientSum.new(local_terms).build
        local_terms.each_with_index do |term, index|
          sum = sums.fetch(index)
          term.gradient = divide ? sum / Distributed.size : sum
        end
      end

      def initialize_copy(_original)
        @optimizer = @optimizer.dup
      end
    end
  end
end
