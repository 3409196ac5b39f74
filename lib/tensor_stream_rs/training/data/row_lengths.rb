# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The lengths of the rows of ragged arguments, before their padding hides them.
    class RowLengths
      def initialize
        @lengths = {}
      end

      def add(column, lengths)
        @lengths[column] = lengths
      end

      def any? = @lengths.any?

      # @return [Hash{Column => Tensor}] a `:lengths` column for each ragged input
      def of_inputs
        ragged_inputs.to_h do |column, lengths|
          [Column.new(:lengths, column.key, :int32), Tensor.new(lengths, dtype: :int32)]
        end
      end

      # Ragged labels or weights that are as wide as some sequences go with their steps, so row by row they must be as
      # long as one of them. Those of another width belong to no input, and are checked against the outputs.
      # @param ids [Hash{Column => Tensor}] inputs in which the net takes 0 for padding
      def check(ids)
        targets = @lengths.reject { |column, _| column.side == :x }
        targets.each do |column, lengths|
          sequences = sequences_of_width(lengths.max.to_i, ids)
          sequences.merge!(labels_of_width(lengths.max.to_i)) if column.side == :sample_weights
          refuse(column, lengths, sequences) unless sequences.empty? || sequences.value?(lengths)
        end
      end

      private

      def ragged_inputs = @lengths.select { |column, _| column.side == :x }

      def labels_of_width(width) = @lengths.select { |column, lengths| column.side == :y && lengths.max == width }

      def sequences_of_width(width, ids)
        padded_by_user = ids.select { |_, tensor| tensor.shape.drop(1) == [width] }.except(*@lengths.keys)
        ragged = ragged_inputs.select { |_, lengths| lengths.max == width }
        ragged.merge(padded_by_user.transform_values { |tensor| lengths_before_padding(tensor) })
      end

      def lengths_before_padding(ids)
        ids.to_a.map { |row| (row.rindex { |id| id != 0 } || -1) + 1 }
      end

      def refuse(column, lengths, sequences)
        input, wanted = sequences.to_a.fetch(0)
        row = lengths.each_index.find { |index| lengths[index] != wanted[index] }.to_i
        Training.refuse("row #{row} of #{column} has #{lengths[row]} values, but that of #{input} has " \
          "#{wanted[row]} steps; if that is meant, pad #{column} yourself, and mark padded labels with ignore_label:")
      end
    end
  end
end
