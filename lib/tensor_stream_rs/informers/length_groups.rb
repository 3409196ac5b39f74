# frozen_string_literal: true

module TensorStreamRs
  module InformersAdapter
    # Splits a batch that is padded to its longest text into groups of texts of similar lengths.
    module LengthGroups
      # `texts` has the rows of the batch that hold each distinct text, and `tokens` is the length of the longest.
      class Group
        attr_reader :texts, :tokens

        def initialize(rows, tokens)
          @texts = [rows]
          @tokens = tokens
        end

        def rows = texts.map(&:first)

        def take_from(batch) = rows.map { |row| batch.fetch(row).first(tokens) }

        # Gives each text's value to every row that holds that text.
        def put(values, into:)
          texts.zip(values) do |rows, value|
            rows.each { |row| into[row] = value.dup }
          end
        end
      end

      # Another run costs about as much as this many tokens, so a group may have that much padding.
      MOST_PADDING = 12
      # Larger runs are no quicker for each token, and need more memory.
      MOST_TOKENS = 1024

      class << self
        # Equal texts run once, as a quantized model would answer them differently in different groups.
        # @param feeds [Hash{String => Array<Array<Integer>>}] the mask has 1 for each token, and 0 for padding
        # @return [Array<Group>] the longest first
        def of(feeds)
          lengths = feeds.fetch("attention_mask").map { |row| length_of(row) }
          texts = lengths.each_index.group_by { |row| feeds.values.map { |batch| batch[row] } }.values
          longest_first = texts.sort_by { |rows| [-lengths[rows.first], rows.first] }

          longest_first.each_with_object([]) do |rows, groups|
            if groups.any? && room_for?(groups.last, rows.first, lengths)
              groups.last.texts << rows
            else
              groups << Group.new(rows, lengths[rows.first])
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
