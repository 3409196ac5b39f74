# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # The gradients of the outer nodes that a loop's body captures, such as a layer's weights. Each is a sum over the
      # iterations, which the backward loop forms in one of two ways:
      #
      # - A dense gradient is added to a running total.
      # - The gradients of rows gathered from a table are stacked, and scattered once after the loop. Otherwise every
      #   iteration would cost as much as the whole table.
      #
      # The forward loop computes a captured node only if an iteration reads it. So the gradient comes with a flag,
      # which tells whether any iteration contributed. If none did, the rules of that node and its inputs must not run.
      # @api private
      class CapturedGradients
        # @param backward_loop [BackwardLoop]
        # @param forward [Sections]
        def initialize(backward_loop, forward)
          @loop = backward_loop
          @outer = backward_loop.outer
          @inner = backward_loop.inner
          @invariant_shapes = InvariantShapes.new(forward, backward_loop.frame.name)
          @flags = {}
        end

        # @param partials [Hash] one iteration's gradient of `node` under each guard
        # @return [Proc, nil] a reader of the whole gradient
        def reader(node, partials)
          return if partials.empty?

          # A leaf needs no flag: it has no gradient rule to guard, and costs nothing to evaluate.
          flag = flag_reader(partials.keys) if Gradients::Edges.of(node).any?
          terms = term_readers(node, partials, conditional: !flag.nil?)
          lambda do
            grad = @outer.add_all(terms.map(&:call))
            flag ? Gradients::Guards::Conditional.new(grad, flag.call) : grad
          end
        end

        private

        # Readers of the terms that add up to the gradient: one for each stacked scatter, and one for all that is dense.
        def term_readers(node, partials, conditional:)
          readers = [] #: Array[BackwardLoop::reader]
          dense = {} #: partials
          partials.each do |guard, grad|
            terms = Gradients::ScatteredRows.terms(grad) || [grad]
            scatters, others = terms.partition { |term| stackable?(term) }
            scatters.each { |scatter| readers << scatter_reader(node, scatter, guard) }
            dense[guard] = @inner.add_all(others) if others.any?
          end
          return readers if dense.empty?

          total = total_reader(node, dense, conditional:)
          return [*readers, total] unless conditional && readers.any?

          # A conditional total may start as a scalar zero, and stays one if only the scatters contribute.
          [*readers, -> { @outer.add(total.call, @outer.zeros_like(node)) }]
        end

        # Whether `term` scatters the same number of rows on every iteration.
        def stackable?(term)
          Gradients::ScatteredRows.scatter?(term) && @invariant_shapes.invariant?(term.inputs[1])
        end

        def scatter_reader(table, scatter, guard)
          rows_reader = stack_if(guard, scatter.inputs[0])
          indices_reader = stack_if(guard, scatter.inputs[1])
          lambda do
            indices = indices_reader.call
            row_shape = @outer.op(:slice, @outer.shape(table), [1], size: [-1])
            # An empty stack may know neither its type nor its shape.
            typed_rows = @outer.op(:cast, rows_reader.call, data_type: scatter.data_type)
            rows = @outer.reshape(typed_rows, @outer.op(:concat, 0, @outer.shape(indices), row_shape))
            @outer.scatter(rows, indices, table)
          end
        end

        # An iteration whose guard fails stacks nil, which the evaluator leaves out.
        def stack_if(guard, value)
          guarded = guard ? @inner.op(:case, guard.condition, nil, value) : @inner.op(:identity, value)
          @loop.add_stacked(guarded)
        end

        def total_reader(node, partials, conditional:)
          type = total_type(partials.values)
          # With `unevaluated`, taking the node's shape does not force it to be computed.
          zeros = @loop.outside { @outer.op(:zeros_like, node, data_type: type, unevaluated: conditional) }
          @loop.accumulate(zeros) do |total|
            partials.each do |guard, grad|
              increased = @inner.add(total, grad)
              total = guard ? @inner.op(:case, guard.condition, total, increased) : increased
            end
            total
          end
        end

        # A float16 total would stop growing at 2,048 times its terms.
        def total_type(grads)
          type = grads.map(&:data_type).reduce { |widest, other| Types.promote(widest, other) }
          (type == :float16) ? :float32 : type
        end

        # A reader of whether any of `guards` held in any iteration. Nodes with the same guards share one flag.
        def flag_reader(guards)
          # A nil guard always holds, and then it is enough that the loop ran.
          return @flags[:ran] ||= condition_reader(@loop.ran_at_all) unless guards.all?

          @flags[guards.to_set] ||= condition_reader(any_held(guards.compact))
        end

        # A guard's condition is a vector of length one. Every call of this reader gives the same node.
        def condition_reader(flag)
          condition = nil #: node?
          -> { condition ||= @outer.reshape(flag.call, [1]) }
        end

        # A loop variable that starts false, and stays true from the first iteration in which a guard holds.
        def any_held(guards)
          start = @loop.outside { @outer.op(:identity, [false]) }
          @loop.accumulate(start) do |held_before|
            guards.reduce(held_before) { |held, guard| @inner.op(:case, guard.condition, held, [true]) }
          end
        end
      end
    end
  end
end
