# frozen_string_literal: true

module TensorStreamRs
  module InformersAdapter
    # Splits a batch that is padded to its longest text into groups of texts of similar lengths.
    module LengthGroups
      # `rows` are positions in the batch, and `tokens` is the length of the longest of them.
      class Group
        attr_reader :rows, :tokens

        def initialize(row, tokens)
          @rows = [row]
          @tokens = tokens
        end

        def take_from(batch) = rows.map { |row| batch.fetch(row).first(tokens) }
      end

      # Another run costs about as much as this many tokens, so a group may have that much padding.
      MOST_PADDING = 12
      # Larger runs are no quicker for each token, and need more memory.
      MOST_TOKENS = 1024

      class << self
        # @param mask [Array<Array<Integer>>] 1 for each token, and 0 for padding
        # @return [Array<Group>]
        def of(mask)
          lengths = mask.map { |row| length_of(row) }
          longest_first = lengths.each_index.sort_by { |row| [-lengths[row], row] }

          longest_first.each_with_object([]) do |row, groups|
            if groups.any? && room_for?(groups.last, row, lengths)
              groups.last.rows << row
            else
              groups << Group.new(row, lengths[row])
            end
          end
        end

        private

        # A row that has no token keeps its padding, as a model cannot run on nothing.
        def length_of(row)
          last_token = row.rindex(1)
          last_token ? last_token + 1 : row.size
        end

        def room_for?(group, row, lengths)
          rows = [*group.rows, row]
          padded_size = rows.size * group.tokens
          padding = padded_size - rows.sum { |member| lengths[member] }
          padded_size <= MOST_TOKENS && padding <= MOST_PADDING
        end
      end
    end
  end
end
