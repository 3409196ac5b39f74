# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # Which value in a checkpoint belongs to which variable.
    module SavedNames
      # Marks a file whose variables have their full, distinct names. Files of 0.1.0 and TensorStream lack it.
      VERSION = 2

      # @param listed [Array<String>] the names in the file
      # @return [Hash{String => String}] the saved name of each of `names` that the file holds
      def self.match(graph, names, listed, marked:)
        saved = listed.to_set
        return names.select { |name| saved.include?(name) }.to_h { |name| [name, name] } if marked

        known = graph.variable_names
        slots, former = known.former_slots.names_in(saved), known.former_names
        names.to_h do |name|
          # A name that no variable had before is from a file that was put together by hand.
          candidates = slots.key?(name) ? [slots[name]] : [known.former(name)]
          candidates.unshift(name) unless former.include?(name) || slots[name]
          [name, candidates.compact.find { |candidate| saved.include?(candidate) }]
        end.compact
      end
    end
  end
end
