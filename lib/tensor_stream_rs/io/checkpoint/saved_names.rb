# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # Which value in a checkpoint belongs to which variable.
    #
    # Today a variable is saved under its own name. TensorStream and version 0.1.0 named variables differently, so
    # for their files the graph also knows each variable's former name.
    module SavedNames
      # A file that has today's names is marked with this.
      VERSION = 2

      class << self
        # @param names [Array<String>] the variables' names
        # @param listed [Array<String>] the names in the file
        # @return [Hash{String => String}] the saved name of each of `names` that the file holds
        def match(graph, names, listed, marked:)
          saved = listed.to_set
          return match_former(graph.variable_names, names, saved) unless marked

          names.select { |name| saved.include?(name) }.to_h { |name| [name, name] }
        end

        private

        def match_former(variable_names, names, saved)
          slots = variable_names.former_slots.names_in(saved)
          former_names = variable_names.former_names
          names.each_with_object({}) do |name, matched|
            candidates = [slots.fetch(name) { variable_names.former(name) }]
            # A name that no variable had before is from a file that was put together by hand.
            candidates.unshift(name) unless former_names.include?(name) || slots[name]
            found = candidates.compact.find { |candidate| saved.include?(candidate) }
            matched[name] = found if found
          end
        end
      end
    end
  end
end
