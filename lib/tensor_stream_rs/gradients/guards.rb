# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Keeps gradients lazy: the gradient of a branch that was not taken, or of a node that no iteration of a loop read,
    # must not run. It could raise, or give NaN.
    #
    # Every partial gradient carries a guard: the condition under which its path to the result is taken. A nil guard
    # always holds. In the gradient of `cond(p, f(x), g(x))`, for example:
    #
    # 1. {#branches} gives f's gradient the guard "p", and g's the guard "not p".
    # 2. The rules of f and g know nothing of guards. What they send to x keeps the guard that they received.
    # 3. At x the two meet. {#gate} wraps each in a `case` that gives zeros unless its guard holds, and they are added.
    #    Their sum has the {#union} of the two guards, which here always holds.
    # @api private
    class Guards
      # One condition.
      class Guard
        # @return [TensorStream::Operation] a boolean vector of length one, which is safe to run at any time
        attr_reader :condition

        # @return [Guard, nil] that of the enclosing branch, which holds whenever this one does
        attr_reader :parent

        # @return [Array<Guard>, nil] those of all the branches of one `case`. If `parent` holds, exactly one does.
        attr_reader :siblings

        # @return [Boolean, nil] whether the condition depends on what the iterations of a loop did
        attr_reader :from_loop

        def initialize(condition, parent = nil, siblings = nil, from_loop: parent&.from_loop)
          @condition = condition
          @parent = parent
          @siblings = siblings
          @from_loop = from_loop
        end
      end

      # What a loop's rule returns for a node that only some runs read. `grad` is valid only if `condition` is true.
      Conditional = Struct.new(:grad, :condition)

      # How a node chooses an input. `positions` has the default input's, and then that of each predicate's branch.
      Choice = Struct.new(:predicates, :positions)

      def initialize(builder)
        @builder = builder
        @unions = {}
        @loop_guards = {}
      end

      # @return [Array<Guard, nil>, nil] a guard for each input, if `node` chooses among its inputs
      def branches(node, parent)
        choice = choice_of(node)
        return unless choice

        taken = position_taken(choice, node.options[:exclusive], parent)
        siblings = [] #: Array[Guard]
        node.inputs.each_with_index.map do |input, position|
          next unless input && choice.positions.include?(position)

          guard = Guard.new(@builder.op(:equal, taken, [position]), parent, siblings)
          siblings << guard
          guard
        end
      end

      # The guard that holds when `parent` and a loop's `condition` both do.
      def within_loop(condition, parent)
        @loop_guards[[condition, parent]] ||= begin
          both = parent ? only_if(parent, condition, otherwise: [false]) : condition
          Guard.new(both, parent, from_loop: true)
        end
      end

      # The guard that holds when any of `guards` does.
      def union(guards)
        return guards.first if guards.size == 1

        members = simplify(guards)
        return members.first if members.size <= 1

        @unions[members] ||= Guard.new(any_of(members.map(&:condition)), from_loop: members.any?(&:from_loop))
      end

      # `grad` where the guard holds, and zeros like `tensor` elsewhere.
      def gate(grad, guard, tensor)
        return grad unless guard

        scatters = ScatteredRows.terms(grad) if guard.from_loop && tensor.options[:var_name]
        return only_if(guard, grad, otherwise: @builder.zeros_like(tensor)) unless scatters

        @builder.add_all(scatters.map { |scatter| gate_rows(scatter, guard) })
      end

      private

      # The inputs of a `case` are its predicates, its default, and a branch for each predicate.
      def only_if(guard, value, otherwise:)
        @builder.op(:case, guard.condition, otherwise, value)
      end

      def any_of(conditions)
        predicates = @builder.op(:concat, 0, *conditions)
        branches = conditions.map { [true] }
        @builder.op(:case, predicates, [false], *branches)
      end

      # Gates the rows and not their scatter, so that the update of an embedding that a loop reads stays sparse.
      # Where the guard fails, it scatters zeros to row 0.
      def gate_rows(scatter, guard)
        rows, indices, table_shape = scatter.inputs
        zero_indices = @builder.op(:zeros_like, indices, unevaluated: true)
        indices_shape = @builder.shape(zero_indices)
        row_shape = @builder.op(:slice, table_shape, [1], size: [-1])
        rows_shape = @builder.op(:concat, 0, indices_shape, row_shape)
        zero_rows = @builder.op(:fill, rows_shape, @builder.constant(0, like: rows))

        gated_rows = only_if(guard, rows, otherwise: zero_rows)
        gated_indices = only_if(guard, indices, otherwise: zero_indices)
        @builder.op(:gather_grad, gated_rows, gated_indices, table_shape, axis: 0)
      end

      def choice_of(node)
        case node.operation
        when :case
          Choice.new(node.inputs[0], 1...node.inputs.size)
        when :cond
          # The predicate is an option or the first input. The true branch comes next, and then the false one.
          true_branch = node.options[:pred] ? 0 : 1
          predicate = node.options[:pred] || node.inputs[0]
          Choice.new(@builder.reshape(predicate, [1]), [true_branch + 1, true_branch])
        end
      end

      # A vector with the position of the input that a run chooses, or -1 if the run does not reach the node.
      def position_taken(choice, exclusive, parent)
        position_vectors = choice.positions.each_slice(1).to_a
        taken = @builder.op(:case, choice.predicates, *position_vectors, exclusive: exclusive)
        parent ? only_if(parent, taken, otherwise: [-1]) : taken
      end

      # The fewest guards that have the same union. It is empty if that union always holds.
      def simplify(guards)
        members = with_covered_parents(guards)
        return Set[] unless members

        covered = members.to_h { |guard| [guard, true] }
        members.reject { |guard| covered?(guard.parent, covered) }.to_set
      end

      # `guards`, and each parent all of whose branches are among them. It is nil if one of those always holds.
      def with_covered_parents(guards)
        return unless guards.all?

        members = guards.compact.to_set
        unseen_counts = {}.compare_by_identity # For each `case`, how many of its branches have not been seen yet.
        queue = members.to_a
        while (guard = queue.pop)
          siblings = guard.siblings
          next unless siblings

          unseen_counts[siblings] = unseen_counts.fetch(siblings, siblings.size) - 1
          next unless unseen_counts[siblings].zero?

          parent = guard.parent
          return unless parent

          queue << parent if members.add?(parent)
        end
        members
      end

      # Whether `guard` or one of its ancestors is a member. `covered` memoises the answer for each guard on the way.
      def covered?(guard, covered)
        path = [] #: Array[Guard]
        while guard && !covered.key?(guard)
          path << guard
          guard = guard.parent
        end
        answer = guard ? covered.fetch(guard) : false
        path.each { |step| covered[step] = answer }
        answer
      end
    end
  end
end
