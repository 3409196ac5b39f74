# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Keeps the gradient of a `case` as lazy as the `case`, and that of a loop as lazy as the loop.
    #
    # Every partial gradient carries a guard: the condition under which its path to the result is taken. Rules ignore
    # guards. Only where partial gradients with different guards meet does each go behind a `case` of its own, so
    # nothing that belongs to an untaken branch ever runs. A nil guard always holds.
    # @api private
    class Guards
      # `holds` is a boolean vector of length one, safe to run at any time. `parent` holds whenever this does.
      # `siblings` lists the guards of all the branches of one `case`, exactly one of which holds when `parent` does.
      # `looped` tells that it depends on what the iterations of a loop did.
      class Guard
        attr_reader :holds, :parent, :siblings, :looped

        def initialize(holds, parent = nil, siblings = nil, looped: parent&.looped)
          @holds = holds
          @parent = parent
          @siblings = siblings
          @looped = looped
        end
      end

      # What the rule of a loop gives for a node that only some runs read: `grad` means nothing unless `holds`.
      Conditional = Struct.new(:grad, :holds)

      def initialize(builder)
        @builder = builder
        @unions = {}
        @loops = {}
      end

      # @return [Array<Guard, nil>, nil] a guard for each input, if `node` chooses among its inputs
      def branches(node, parent)
        predicates, positions = choice(node)
        return unless predicates

        taken = @builder.op(:case, predicates, *positions.zip, exclusive: node.options[:exclusive])
        taken = @builder.op(:case, parent.holds, [-1], taken) if parent
        siblings = []
        node.inputs.each_with_index.map do |input, position|
          next unless input && positions.include?(position)

          Guard.new(@builder.op(:equal, taken, [position]), parent, siblings).tap { |guard| siblings << guard }
        end
      end

      # The guard that holds when `parent` and a loop's `holds` both do.
      def within_loop(holds, parent)
        @loops[[holds, parent]] ||= Guard.new(parent ? @builder.op(:case, parent.holds, [false], holds) : holds, parent, looped: true)
      end

      # The guard that holds when any of `guards` does.
      def union(guards)
        return guards.first if guards.size == 1

        members = simplify(guards.to_set)
        return members.first if members.size == 1

        @unions[members] ||= Guard.new(any(members.map(&:holds)), looped: members.any?(&:looped))
      end

      # `grad` where the guard holds, and zeros like `tensor` elsewhere.
      def gate(grad, guard, tensor)
        return grad unless guard

        terms = ScatteredRows.terms(grad) if guard.looped && tensor.options[:var_name]
        return @builder.op(:case, guard.holds, @builder.zeros_like(tensor), grad) unless terms

        @builder.add_n(terms.map { |term| gate_rows(term, guard) })
      end

      private

      def any(flags) = @builder.op(:case, @builder.op(:concat, 0, *flags), [false], *flags.map { [true] })

      # Gates the rows and not their scatter, so that descent on an embedding that a loop reads stays sparse.
      def gate_rows(term, guard)
        rows, indices, dims = term.inputs
        first = @builder.op(:zeros_like, indices, unevaluated: true)
        shape = @builder.op(:concat, 0, @builder.shape(first), @builder.op(:slice, dims, [1], size: [-1]))
        zeros = @builder.op(:fill, shape, @builder.constant(0, like: rows))
        @builder.op(:gather_grad, @builder.op(:case, guard.holds, zeros, rows), @builder.op(:case, guard.holds, first, indices), dims, axis: 0)
      end

      # The predicates, and the positions of the default and of each predicate's branch.
      def choice(node)
        case node.operation
        when :case then [node.inputs[0], (1...node.inputs.size)]
        when :cond
          first = node.options[:pred] ? 0 : 1
          [@builder.reshape(node.options[:pred] || node.inputs[0], [1]), [first + 1, first]]
        end
      end

      # Replaces a full set of branches with their parent, and drops what another member implies.
      def simplify(members)
        # @type var missing: Hash[untyped, Integer]
        missing = Hash.new { |counts, siblings| counts[siblings] = siblings.size }
        missing.compare_by_identity
        queue = members.to_a
        until queue.empty?
          return Set[nil] unless (guard = queue.pop)

          queue << guard.parent if guard.siblings && (missing[guard.siblings] -= 1).zero? && members.add?(guard.parent)
        end
        known = members.to_h { |guard| [guard, true] }
        members.reject { |guard| within?(guard.parent, known) }.to_set
      end

      def within?(guard, known)
        path = []
        until guard.nil? || known.key?(guard)
          path << guard
          guard = guard.parent
        end
        found = known.fetch(guard, false)
        path.each { |step| known[step] = found }
        found
      end
    end
  end
end
