# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The nodes that learn from one batch of a {Trace}: they take a step, or with accumulation they add to one.
    class Update
      # @return [Array<TensorStream::Tensor>, nil] the batch's figures, and then the op that takes the step
      attr_reader :fetches

      # @return [Accumulator::Gathering, nil] in its place, with accumulation
      attr_reader :gathering

      def initialize(network, workspace, scoring)
        @losses = scoring.losses
        accumulating = network.optimization.accumulate > 1
        # A step's loss is a mean over all its batches on all ranks. If there are several, their units must be fed.
        @divisors = @losses.map { TF.placeholder(:float32, []) } if accumulating || network.team.size > 1
        loss = total_loss(network.objective.heads_with_losses)
        pairs = gradient_pairs(loss, workspace.weight_variables.values.select(&:trainable?))
        Training.refuse("the loss depends on no trainable weight, so there is nothing to train") if pairs.empty?

        if accumulating
          @gathering = workspace.accumulator.build(pairs)
        else
          @fetches = [*scoring.figures, workspace.descent.build(pairs, [loss])]
        end
      end

      # Whether a loss's units are labels that must be counted, and not simply rows.
      def masked? = @losses.any?(&:masked)

      def units = @losses.map(&:units)

      # @param units [Array<Numeric>] each loss's, in the whole step
      def feed(feeds, units)
        @divisors&.each_with_index { |divisor, index| feeds[divisor] = units.fetch(index).to_f }
        feeds
      end

      private

      def total_loss(heads)
        terms = @losses.each_with_index.map do |loss, index|
          units = @divisors&.fetch(index) || loss.units
          divisor = TF.maximum(TF.cast(units, :float32), 1) # Every label of a batch may be masked.
          weight = Float(heads.fetch(index).weight)
          TF.cast(loss.sum, :float32) * TF.divide(weight, TF.stop_gradient(divisor))
        end
        terms.reduce(:+)
      end

      # Each gradient with its variable, for the variables that the loss depends on.
      def gradient_pairs(loss, variables)
        return [] if variables.empty?

        gradients = TF.gradients(loss, variables, unconnected_gradients: "none")
        variables.zip(gradients).filter_map do |variable, gradient|
          next unless gradient

          [gradient, variable] #: pair
        end
      end
    end
  end
end
