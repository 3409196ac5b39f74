# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # The names that optimizers' slots had in 0.1.0. A slot is named for its variable's op and its optimizer, and
    # numbered: "variable_v2/Adam", "variable_v2/Adam_1". So its number depends on which optimizers trained the variable
    # before, and 0.1.0 differed there in two ways:
    #
    # - `get_collection` ignored its scope, so an optimizer that was given one trained every variable.
    # - With no `var_list`, only the first of the variables that shared a name got slots.
    class FormerSlots
      # `series` is the scope in which the slot was numbered, and the optimizer's name.
      Slot = Struct.new(:name, :primary, :optimizer, :series)

      def initialize(names)
        @names = names
        @slots = []
        @filtered = Set.new
        @unfiltered = {}.compare_by_identity
        @merged = {}.compare_by_identity
      end

      def add(name, primary, optimizer, series)
        @slots << Slot.new(name, primary, optimizer, series)
        return unless @filtered.include?(primary.name)

        @unfiltered[optimizer] ||= primary.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES).to_set(&:name)
      end

      # `get_collection` picked these by their scope.
      def note_filtered(variables) = @filtered.merge(variables.map(&:name))

      # The optimizer took these for want of a `var_list`.
      def note_default_list(optimizer, variables)
        names = variables.map(&:name)
        @merged[optimizer] = (names - names.uniq { |name| @names.former(name) }).to_set
      end

      # @param saved [Set<String>] the names in a checkpoint
      # @return [Hash{String => String, nil}] for each slot, the name that its value has there
      def names_in(saved)
        found = {}
        @slots.group_by(&:series).each_value do |slots|
          widths = slots.group_by(&:optimizer).transform_values { |own| own.count { |slot| slot.primary.equal?(own.first&.primary) } }
          made = slots.reject { |slot| @merged[slot.optimizer]&.include?(slot.primary.name) }
          made.group_by { |slot| slot.primary.op.name }.each_value { |own| found.merge!(number(own, widths, saved)) }
          share_among_merged(slots, found)
        end
        found
      end

      private

      # Numbers the slots of one variable. The checkpoint shows whether further optimizers trained it.
      def number(slots, widths, saved)
        primary = slots.fetch(0).primary
        stem = Naming.join(primary.op.name, slots.fetch(0).series.last)
        own = slots.group_by(&:optimizer)
        all = widths.select { |optimizer, _| own.key?(optimizer) || @unfiltered[optimizer]&.include?(primary.name) }
        if all.size > own.size && saved.include?(Naming.numbered(stem, all.values.sum - 1))
          places = all.flat_map { |optimizer, width| own[optimizer] || Array.new(width) }
        end
        (places || slots).each_with_index.with_object({}) do |(slot, position), found|
          name = Naming.numbered(stem, position)
          found[slot.name] = name if slot && saved.include?(name)
        end
      end

      # A variable with no saved slots takes those of the first one that it was merged with.
      def share_among_merged(slots, found)
        slots.group_by { |slot| [slot.optimizer, @names.former(slot.primary.name)] }.each_value do |merged|
          lists = merged.group_by { |slot| slot.primary.name }.values
          lists.each { |list| list.zip(lists.fetch(0)) { |slot, first| found[slot.name] ||= first && found[first.name] } }
        end
      end
    end
  end
end
