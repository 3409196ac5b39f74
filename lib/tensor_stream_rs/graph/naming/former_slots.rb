# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # Works out what optimizers' slots (such as Adam's moments) were called in 0.1.0, so that its checkpoints restore.
    #
    # A slot is named for its variable's op and its optimizer, and numbered: "variable_v2/Adam", "variable_v2/Adam_1".
    # So its number depends on which optimizers trained the variable before, and 0.1.0 differed there in two ways:
    #
    # - `get_collection` ignored its scope, so an optimizer that was given a scope's variables trained every variable.
    # - Variables that shared a name were merged. With no `var_list`, only the first of them got slots.
    class FormerSlots
      # `primary` is the variable that the slot serves. Slots of one {Series} are numbered together.
      Slot = Struct.new(:name, :primary, :optimizer, :series)

      def initialize(names)
        @names = names
        @slots = []
        @picked_by_scope = Set.new
        # Each is from an optimizer to a Set of variables' names.
        @formerly_trained = {}.compare_by_identity
        @formerly_slotless = {}.compare_by_identity
      end

      # Records a slot that has just been made.
      def add(name, primary, optimizer, series)
        @slots << Slot.new(name, primary, optimizer, series)
        return unless @picked_by_scope.include?(primary.name)

        trainable = primary.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES)
        @formerly_trained[optimizer] ||= trainable.to_set(&:name)
      end

      # Records that `get_collection` picked these variables by their scope.
      def note_filtered(variables)
        @picked_by_scope.merge(variables.map(&:name))
      end

      # Records that the optimizer had no `var_list`, and so took these variables.
      def note_default_list(optimizer, variables)
        names = variables.map(&:name)
        first_of_each_former_name = names.uniq { |name| @names.former(name) }
        @formerly_slotless[optimizer] = (names - first_of_each_former_name).to_set
      end

      # @param saved [Set<String>] the names in a checkpoint
      # @return [Hash{String => String, nil}] for each slot, the name that its value has there
      def names_in(saved)
        saved_names = {}
        @slots.group_by(&:series).each_value do |slots|
          counts = slots_per_variable(slots)
          existed = slots.reject { |slot| @formerly_slotless[slot.optimizer]&.include?(slot.primary.name) }
          existed.group_by { |slot| slot.primary.op.name }.each_value do |variable_slots|
            saved_names.merge!(names_for_variable(variable_slots, counts, saved))
          end
          share_among_merged(slots, saved_names)
        end
        saved_names
      end

      private

      # How many slots each optimizer makes for one variable, in the order in which the optimizers were used.
      def slots_per_variable(slots)
        slots.group_by(&:optimizer).transform_values do |own_slots|
          first_variable = own_slots.fetch(0).primary
          own_slots.count { |slot| slot.primary.equal?(first_variable) }
        end
      end

      def names_for_variable(slots, counts, saved)
        first = slots.fetch(0)
        stem = Naming.join(first.primary.op.name, first.series.name)
        saved_names = {}
        former_order(slots, counts, stem, saved).each_with_index do |slot, number|
          name = Naming.numbered(stem, number)
          saved_names[slot.name] = name if slot && saved.include?(name)
        end
        saved_names
      end

      # One variable's slots as 0.1.0 numbered them, with nil for those of optimizers that no longer train it. There
      # were such optimizers only if the checkpoint has the highest number that they would lead to.
      def former_order(slots, counts, stem, saved)
        variable_name = slots.fetch(0).primary.name
        by_optimizer = slots.group_by(&:optimizer)
        former_counts = counts.select do |optimizer, _count|
          by_optimizer.key?(optimizer) || @formerly_trained[optimizer]&.include?(variable_name)
        end
        highest_name = Naming.numbered(stem, former_counts.values.sum - 1)
        return slots unless former_counts.size > by_optimizer.size && saved.include?(highest_name)

        former_counts.flat_map { |optimizer, count| by_optimizer[optimizer] || Array.new(count) }
      end

      # A variable with no saved slots takes those of the first one that it was merged with.
      def share_among_merged(slots, saved_names)
        groups = slots.group_by { |slot| [slot.optimizer, @names.former(slot.primary.name)] }
        groups.each_value do |merged|
          slots_by_variable = merged.group_by { |slot| slot.primary.name }.values
          donors = slots_by_variable.fetch(0)
          slots_by_variable.each do |own_slots|
            own_slots.zip(donors) { |slot, donor| saved_names[slot.name] ||= donor && saved_names[donor.name] }
          end
        end
      end
    end
  end
end
