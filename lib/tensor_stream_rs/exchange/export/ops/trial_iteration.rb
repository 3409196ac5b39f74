# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Finds the shape of an item that a loop stacks, for a run with no iterations. It writes the body once more, on
      # the start values and on made-up rows.
      #
      # A condition may be all that keeps the body from failing, as in `x[i]` while `i` is below the length of `x`. So a
      # lookup gives made-up values too, and a guarded body is tried only if no other op can fail on a value.
      class TrialIteration < Writer
        LOOKUPS = %i[gather gather_along gather_nd index].freeze
        MEASURES = %i[rank shape size].freeze
        DIVISIONS = %i[div floor_div floor_mod mod pow real_div truncate_mod].freeze
        # Their first operand is only data.
        MOVES = %i[broadcast_to cast ensure_shape expand_dims identity one_hot reshape squeeze tile transpose].freeze
        JOINS = %i[concat concat_v2 stack].freeze

        # @param node [TensorStream::Operation] the loop
        def initialize(block, node, item)
          super(block, node)
          @item = item
          @sections = Ops::Loops::Sections.new(node)
          reached = Traversal.postorder([item]) { |inner| block.find(inner) ? [] : Needs.possible(inner) }
          @needed = reached.keys.reject { |inner| block.find(inner) }
          @made_up = Set.new.compare_by_identity
          @needed.each { |inner| @made_up << inner if made_up?(inner) }
        end

        def possible?
          @needed.none? { |inner| Traits[inner.operation].random } && (@sections.exhaustive? || safe?)
        end

        # @param initial [Array<Term>] the start values
        # @return [Term]
        def item_shape(initial)
          rows = @sections.rows.map.with_index do |row, position|
            whole = term(@sections.sequences.fetch(position))
            ones(whole.dtype, lengths(whole, 1), row)
          end
          trial = block.with_bound(@sections.variables + @sections.rows, initial + rows)
          lookups = safe? ? @needed.select { |inner| made_up_lookup?(inner) } : []
          lookups.each { |lookup| trial = trial.with_bound([lookup], [made_up_result(lookup, trial)]) }
          shape_of(trial.emit([@item]).fetch(0))
        end

        private

        # Whether its values in the trial may be ones that no iteration would see.
        def made_up?(inner)
          return true if inner.operation == :loop_variable || made_up_lookup?(inner)

          !MEASURES.include?(inner.operation) && Needs.operands(inner).any? { |operand| @made_up.include?(operand) }
        end

        # Integers at a fixed position may be lengths, so those are really looked up.
        def made_up_lookup?(inner)
          return false unless LOOKUPS.include?(inner.operation) && (inner.options[:axis] in Integer | nil)

          table = inner.inputs.fetch(0).op
          return false if inner.operation == :index && Inference.outputs?(table.operation)

          !Inference::Types.integer?(table.data_type) || @made_up.include?(inner.inputs.fetch(1).op)
        end

        def safe? = @needed.all? { |inner| made_up_lookup?(inner) || takes_any_values?(inner) }

        # A made-up integer must not become a position, a length or a divisor.
        def takes_any_values?(inner)
          operation = inner.operation
          return false if operation in :case | :while_loop
          return true if MEASURES.include?(operation) || JOINS.include?(operation)

          operands = Needs.operands(inner)
          if MOVES.include?(operation) || DIVISIONS.include?(operation)
            operands = operands.drop(1)
          elsif Traits[operation].broadcasts
            return true
          end
          operands.none? { |operand| @made_up.include?(operand) && Inference::Types.integer?(operand.data_type) }
        end

        def made_up_result(lookup, trial)
          operands = trial.emit(lookup.inputs.first(2).map(&:op))
          table = operands.fetch(0)
          ones(table.dtype, lookup_shape(lookup, table, operands.fetch(1)), lookup)
        end

        def lookup_shape(lookup, table, positions)
          case lookup.operation
          when :gather_along then shape_of(positions)
          when :gather_nd then vector([lengths(positions, 0, -1), lengths(table, length_of(positions, -1))])
          else
            axis = lookup.options[:axis] || 0
            inner_lengths = lengths(table, (axis == -1) ? Value::BEYOND_END : axis + 1)
            vector([lengths(table, 0, axis), shape_of(positions), inner_lengths])
          end
        end

        # Those of the axes from `first` up to `limit`.
        def lengths(x, first, limit = Value::BEYOND_END)
          onnx("Slice", shape_of(x), int64_list(first), [limit])
        end

        # What stands for `original`. Ones are safe to divide by.
        def ones(dtype, shape, original)
          values = (dtype == :string) ? blank(:string, shape) : cast(filled(1, :int64, shape), dtype)
          values.with_dims(original.shape.shape)
        end
      end
    end
  end
end
