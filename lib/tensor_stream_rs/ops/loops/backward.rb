# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # The gradient of a loop: a second loop, which mirrors its iterations from last to first.
      #
      # Its variables are the gradients of the forward variables, then running totals for the captured nodes. Its
      # sequences are the gradients of the stacked outputs, and it stacks the gradients of the rows. Its body uses the
      # forward body's nodes, whose values the evaluator records on each iteration.
      #
      # A captured node is computed only if an iteration reads it. So its gradient is conditional on a flag, which tells
      # whether any iteration contributed; otherwise the rules of that node and of those before it must not run.
      # @api private
      class Backward
        def initialize(builder, node, grads, needed)
          @outer = builder
          @node = node
          @grads = grads
          @forward = Sections.new(node)
          @dependencies = Dependencies.new(@forward)
          @origins = Gradients::ShapeOrigins.new
          @parts = Sections::NAMES.to_h { |part| [part, []] }
          @flags = {}
          @variable_count = @forward.variables.size
          # A row or captured node for each edge after the start values, or nil where no gradient is wanted.
          @inputs = (@forward.rows + @dependencies.captured).zip(needed.drop(@variable_count)).map { |input, wanted| input if wanted }
          starts = (0...@variable_count).select { |position| needed[position] }
          @carried = @dependencies.carried(starts, @inputs.compact, grads.each_index.select { |output| grads[output] })
        end

        # @return [Array] the gradient for each of the loop's edges
        def gradients
          initial = @carried.map { |position| start_of(position) }
          @frame = LoopFrame.new(@outer.graph, "backward", forward: @forward.frame)
          @inner = @outer.nested
          readers = @frame.build { body(initial) }
          return [] if @parts[:results].empty? && @parts[:stacked].empty?

          inputs, options = Sections.arguments(@frame.name, "forward", **@parts, control: [@node])
          @loop = @outer.op(:while_loop, *inputs, **options, name: "backward")
          starts = Array.new(@variable_count) { |position| @carried.index(position)&.then { |output| @outer.output(@loop, output) } }
          starts + readers.map { |reader| reader&.call }
        end

        private

        def start_of(position)
          grad = @grads[position] || @outer.zeros_like(@outer.output(@node, position))
          @outer.cast(grad, @forward.variables[position].data_type)
        end

        # @return [Array<Proc, nil>] for each of the inputs, a lambda that reads its gradient from the finished loop
        def body(initial)
          variables = @forward.variables.values_at(*@carried)
          seeds = @carried.zip(initial).map { |position, start| [@forward.results[position], add_variable(start)] }
          @forward.stacked.zip(@grads.drop(@variable_count)) { |node, grad| seeds << [node, add_sequence(grad)] if grad }
          backpropagation = Gradients::Backpropagation.new(@inner, variables + @inputs.compact, frame: @forward.frame)
          grads = backpropagation.run(seeds)
          variables.each { |variable| @parts[:results] << @inner.cast(grads.shift || @inner.zeros_like(variable), variable.data_type) }
          @inputs.each_with_index.map do |input, position|
            next unless input

            grad, sequence = grads.shift, @forward.sequences[position]
            sequence ? grad && of_sequence(sequence, grad) : of_captured(input, backpropagation.captured(input))
          end
        end

        def of_sequence(sequence, grad)
          stack = add_stacked(grad)
          -> { @outer.reshape_like(stack.call, sequence) }
        end

        # @param shares [Hash] a partial gradient for each guard
        def of_captured(node, shares)
          return if shares.empty?

          # A leaf node needs no flag: it has no gradient rule to guard, and costs nothing to evaluate.
          flag = flag_for(shares.keys) if Gradients::Edges.of(node).any?
          readers = of_shares(node, shares, conditional: !flag.nil?)
          lambda do
            grad = @outer.add_n(readers.map(&:call))
            flag ? Gradients::Guards::Conditional.new(grad, flag.call) : grad
          end
        end

        # Rows gathered from a table are collected and scattered once, so that an iteration does not cost the whole table.
        def of_shares(node, shares, conditional:)
          readers = [] #: Array[reader]
          dense = shares.filter_map do |guard, grad|
            terms = Gradients::ScatteredRows.terms(grad) || [grad]
            gathered, others = terms.partition { |term| stackable?(term) }
            readers.concat(gathered.map { |term| of_gathered(node, term, guard) })
            next if others.empty?

            [guard, @inner.add_n(others)] #: [guard, node]
          end
          dense.any? ? [*readers, of_total(node, dense, conditional, readers.any?)] : readers
        end

        # An iteration whose guard fails stacks nil, which the evaluator leaves out.
        def of_gathered(table, term, guard)
          rows, indices = term.inputs.first(2).map do |part|
            add_stacked(guard ? @inner.op(:case, guard.holds, nil, part) : @inner.op(:identity, part))
          end
          lambda do
            places = indices.call
            row_shape = @outer.op(:slice, @outer.shape(table), [1], size: [-1])
            # An empty stack may not know its type.
            typed = @outer.op(:cast, rows.call, data_type: term.data_type)
            @outer.scatter(@outer.reshape(typed, @outer.op(:concat, 0, @outer.shape(places), row_shape)), places, table)
          end
        end

        # A conditional total may start as a scalar zero, and stay one if only the gathered rows contribute.
        def of_total(node, shares, conditional, beside_rows)
          type = shares.map { |_, grad| grad.data_type }.reduce { |all, own| Inference::Types.promote(all, own) }
          type = :float32 if type == :float16 # A float16 total stops growing at 2,048 times its terms.
          zeros = LoopFrame.enter(@frame.outer) { @outer.op(:zeros_like, node, data_type: type, unevaluated: conditional) }
          total = carry(zeros) do |start|
            shares.reduce(start) do |sum, (guard, grad)|
              guard ? @inner.op(:case, guard.holds, sum, @inner.add(sum, grad)) : @inner.add(sum, grad)
            end
          end
          (conditional && beside_rows) ? -> { @outer.add(total.call, @outer.zeros_like(node)) } : total
        end

        # A lambda that reads whether any of `guards` held in any iteration. If one of them always holds, the loop itself tells.
        def flag_for(guards)
          @flags[guards.all? ? guards.to_set : nil] ||= begin
            flag = guards.all? ? latch(guards) : -> { @outer.output(@loop, @parts[:results].size + @parts[:stacked].size) }
            holds = nil
            -> { holds ||= @outer.reshape(flag.call, [1]) }
          end
        end

        def latch(guards)
          unset = LoopFrame.enter(@frame.outer) { @outer.op(:identity, [false]) }
          carry(unset) { |start| guards.reduce(start) { |flag, guard| @inner.op(:case, guard.holds, flag, [true]) } }
        end

        # Adds a loop variable, whose next value the block gives.
        def carry(start)
          output = @parts[:results].push(yield(add_variable(start))).size - 1
          -> { @outer.output(@loop, output) }
        end

        # Whether `term` scatters the same number of rows on every iteration.
        def stackable?(term) = Gradients::ScatteredRows.scatter?(term) && steady?(term.inputs[1])

        # Whether a node has a loop-invariant shape.
        def steady?(node)
          @origins.of(node).all? do |origin|
            next true if origin.shape.known? || ![@forward.frame, @frame.name].include?(origin.options[:frame])

            case origin.operation
            when :loop_variable
              position = @forward.variables.index { |variable| variable.equal?(origin) }
              position ? @origins.of(@forward.results[position]) == Set[origin] : @forward.inside?(origin)
            when :index, :gather then origin.inputs.all? { |input| steady?(input) }
            else false
            end
          end
        end

        def add_variable(start)
          @parts[:initial] << start
          @frame.variable(start).tap { |variable| @parts[:variables] << variable }
        end

        def add_sequence(sequence)
          @parts[:sequences] << sequence
          @frame.row(sequence).tap { |row| @parts[:rows] << row }
        end

        def add_stacked(node)
          position = @parts[:stacked].push(node).size - 1
          -> { @outer.output(@loop, @parts[:results].size + position) }
        end
      end

      Gradients::Edges.define(:while_loop) { |node| Dependencies.new(Sections.new(node)).edges }

      Gradients.non_differentiable :loop_variable

      Gradients.define :while_loop do |node, grads, needed|
        forward = Sections.new(node).forward
        raise TensorStream::NotImplementedError, "there is no second derivative through the loop #{forward.name}; unroll it" if forward

        Backward.new(self, node, grads, needed).gradients
      end
    end
  end
end
