# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A checkpoint in the first format, which version 0.2.0 wrote. It does not describe its run, so little more than
    # its tensors can be checked.
    class FirstCheckpoint < Checkpoint
      # A slot is an optimizer's variable for one weight. It was named for the number of that weight among all the
      # variables that the graph had made.
      Slot = Struct.new(:name, :number, :suffix)

      SLOT_NAME = %r{variable_v2_(?<number>\d+)/(?<suffix>.+)\z}
      COUNTERS = %w[global_step beta1_power beta2_power].freeze

      # Each epoch began a pass. Early stopping shows in `waited`, so a run that its block stopped may go on.
      # @param accumulate [Integer] the batches in a step
      def progress(accumulate = 1)
        epoch_step = record.fetch(:epoch_step)
        batches = (record.fetch(:step) - epoch_step) * accumulate
        Progress.parse(record.merge(position: {pass: epoch_step, batches:}))
      end

      def optimizer_state(network)
        named = slot_owners(network).to_h do |slot, path|
          ["optimizer/#{path}/#{slot.suffix}", @tensors.fetch(slot.name)]
        end
        @tensors.slice(*COUNTERS).merge(named)
      end

      # It had two sums for each score but the AUC, and then the AUC's scores and labels.
      def totals(tally)
        sums, scores, labels = record.fetch(:tally)
        pairs = sums.each_slice(2).to_a
        tally.totals.each_index.map do |index|
          next pairs.shift || [] unless tally.ranked?(index)

          # The rows that {Ranking} takes: a score, and its weights as a positive and as a negative.
          scores.zip(labels).flat_map { |score, label| [score, label.to_f, 1.0 - label] }
        end
      end

      def differences(network, description, data)
        shapes = network.weights.transform_values(&:shape)
        return ["the net's layers"] unless weights(network).transform_values(&:shape) == shapes

        found = []
        found << "the optimizer or the frozen layers" unless same_optimizer?(network)
        found << "early_stopping" if description["early_stopping"] && ran_without_early_stopping?(network)
        found << "the scores" unless same_scores?(network.objective.names)
        found << "the batch_size" if mid_epoch? && !same_batch_size?(network, data)
        found
      end

      private

      def mid_epoch? = record.fetch(:step) > record.fetch(:epoch_step)

      def ran_without_early_stopping?(network)
        record.fetch(:history).any? && best_weights(network).empty?
      end

      def same_optimizer?(network)
        ours = network.workspace.optimizer_variables.keys
        saved = optimizer_state(network).keys
        (ours - saved).empty? && slot_kinds(ours) == slot_kinds(saved)
      end

      def slot_kinds(keys) = keys.to_set { |key| key.split("/").last }

      def same_scores?(names)
        first_epoch = record.fetch(:history).first
        return first_epoch.keys.grep_v(/\A(epoch\z|val_)/) == names if first_epoch

        # Within the first epoch no names were saved, so only the sums can be counted.
        sums = record.fetch(:tally).first
        sums.size == 2 * (names - [:auc]).size
      end

      def same_batch_size?(network, data)
        batch_size = data.batch_size
        rows_per_step = batch_size * network.optimization.accumulate if batch_size
        record.fetch(:rows_per_step) == rows_per_step
      end

      def slots
        @tensors.keys.filter_map do |name|
          parts = SLOT_NAME.match(name)
          Slot.new(name, parts[:number].to_i, parts[:suffix].to_s) if parts
        end
      end

      def weight_names
        names = @tensors.keys.reject { |name| name.start_with?(BEST) }
        names - COUNTERS - slots.map(&:name)
      end

      # A weight was saved under the name of its variable, which is mostly its path after the name of the net.
      def names(network)
        paths = network.workspace.weight_variables.to_h { |path, variable| [variable.name, path] }
        weight_names.to_h { |name| [paths.fetch(name) { name.partition("/").last }, name] }
      end

      # The file lists the variables in the order in which they were made, but leaves out the record's. So each place
      # for that one is tried, until every slot fits its weight, and every weight that is trained now has its slots.
      # @return [Hash{Slot => String}] the path of each slot's weight
      def slot_owners(network)
        paths = names(network).invert
        trained = network.workspace.optimizer_variables.keys.filter_map { |key| key[%r{\Aoptimizer/(.*)/}, 1] }
        candidates = (1..@tensors.size).lazy.filter_map do |place|
          owners_in(@tensors.keys.insert(place, RECORD), paths)
        end
        candidates.find { |owners| (trained - owners.values).empty? } || {}
      end

      # @return [Hash{Slot => String}, nil] nil unless each slot has a weight of its shape in this order
      def owners_in(order, paths)
        slots.to_h do |slot|
          name = order[slot.number]
          return nil unless paths.key?(name) && @tensors.fetch(name).shape == @tensors.fetch(slot.name).shape

          [slot, paths.fetch(name)]
        end
      end
    end
  end
end
