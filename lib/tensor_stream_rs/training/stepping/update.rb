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
        # A step's loss is a mean over all its batches, on all ranks. Only when that is one batch can the graph count them.
        @divisors = @losses.map { TF.placeholder(:float32, []) } if network.optimization.accumulate > 1 || network.team.size > 1
        loss = total_loss(network.objective.heads_with_losses)
        variables = workspace.weight_variables.values.select(&:trainable?)
        gradients = variables.empty? ? [] : TF.gradients(loss, variables, unconnected_gradients: "none")
        pairs = variables.zip(gradients).filter_map do |variable, gradient|
          next unless gradient

          [gradient, variable] #: pair
        end
        Training.refuse("the loss depends on no trainable weight, so there is nothing to train") if pairs.empty?

        if network.optimization.accumulate == 1
          @fetches = [*scoring.figures, workspace.descent.build(pairs, [loss])]
        else
          @gathering = workspace.accumulator.build(pairs)
        end
      end

      def needs_units? = !@divisors.nil?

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
          divisor = TF.maximum(TF.cast(@divisors&.fetch(index) || loss.units, :float32), 1)
          TF.cast(loss.sum, :float32) * TF.divide(Float(heads.fetch(index).weight), TF.stop_gradient(divisor))
        end
        terms.reduce(:+)
      end
    end
  end
end
