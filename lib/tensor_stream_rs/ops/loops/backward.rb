# frozen_string_literal: true

require_relative "dependencies"
require_relative "frame"

module TensorStreamRs
  module Ops
    module Loops
      # The gradient of a loop: a second loop, which mirrors its passes from last to first.
      #
      # Its variables are the gradients of the forward variables, then running totals for the captured nodes. Its
      # sequences are the gradients of the stacked outputs, and it stacks the gradients of the rows. Its body uses the
      # forward body's nodes, whose values the evaluator records on each pass.
      # @api private
      class Backward
        def initialize(builder, node, grads, needed)
          @outer = builder
          @node = node
          @grads = grads
          @forward = Layout.new(node)
          @dependencies = Dependencies.new(@forward)
          @origins = Gradients::ShapeOrigins.new
          @parts = Layout::PARTS.to_h { |part| [part, []] }
          @variable_count = @forward.variables.size
          # A row or captured node for each edge after the start values, or nil where no gradient is wanted.
          @inputs = (@forward.rows + @dependencies.captured).zip(needed.drop(@variable_count)).map { |input, wanted| input if wanted }
          starts = (0...@variable_count).select { |position| needed[position] }
          @carried = @dependencies.carried(starts, @inputs.compact, grads.each_index.select { |output| grads[output] })
        end

        # @return [Array] the gradient for each of the loop's edges
        def gradients
          initial = @carried.map { |position| start_of(position) }
          @frame = Frame.new(@outer.graph, "backward", forward: @forward.frame)
          @inner = @outer.nested
          readers = @frame.build { body(initial) }
          return [] if @parts[:results].empty? && @parts[:stacked].empty?

          inputs, options = Layout.arguments(@frame.name, "forward", **@parts, control: [@node])
          @loop = @outer.op(:while_loop, *inputs, **options, name: "backward")
          starts = Array.new(@variable_count) { |position| @carried.index(position)&.then { |output| @outer.output(@loop, output) } }
          starts + readers.map { |reader| reader&.call }
        end

        private

        def start_of(position)
          grad = @grads[position] || @outer.zeros_like(@outer.output(@node, position))
          @outer.cast(grad, @forward.variables[position].data_type)
        end

        # @return [Array<Proc, nil>] for each of the inputs, what reads its gradient from the finished loop
        def body(initial)
          variables = @forward.variables.values_at(*@carried)
          seeds = @carried.zip(initial).map { |position, start| [@forward.results[position], add_variable(start)] }
          @forward.stacked.zip(@grads.drop(@variable_count)) { |node, grad| seeds << [node, add_sequence(grad)] if grad }
          grads = Gradients::ReversePass.new(@inner, variables + @inputs.compact, frame: @forward.frame).run(seeds)
          variables.each { |variable| @parts[:results] << @inner.cast(grads.shift || @inner.zeros_like(variable), variable.data_type) }
          @inputs.each_with_index.map do |input, position|
            grad = grads.shift if input
            sequence = @forward.sequences[position]
            grad && (sequence ? of_sequence(sequence, grad) : of_captured(input, grad))
          end
        end

        def of_sequence(sequence, grad)
          stack = add_stacked(grad)
          -> { @outer.reshape_like(stack.call, sequence) }
        end

        # Rows gathered from a table are collected and scattered once, so that a pass does not cost the whole table.
        def of_captured(node, grad)
          terms = (grad.operation == :add_n && grad.inputs.all? { |term| term.operation == :gather_grad }) ? grad.inputs : [grad]
          gathered, dense = terms.partition { |term| stackable?(term) }
          readers = gathered.map { |term| of_gathered(node, term) }
          readers << of_total(node, @inner.add_n(dense)) if dense.any?
          -> { @outer.add_n(readers.map(&:call)) }
        end

        def of_gathered(table, term)
          rows, indices = term.inputs.first(2).map { |part| add_stacked(@inner.op(:identity, part)) }
          lambda do
            places = indices.call
            row_shape = @outer.op(:slice, @outer.shape(table), [1], size: [-1])
            @outer.scatter(@outer.reshape(rows.call, @outer.op(:concat, 0, @outer.shape(places), row_shape)), places, table)
          end
        end

        def of_total(node, grad)
          output = @parts[:results].size
          zeros = Frame.enter(@frame.outer) { @outer.cast(@outer.zeros_like(node), grad.data_type) }
          @parts[:results] << @inner.add(add_variable(zeros), grad)
          -> { @outer.output(@loop, output) }
        end

        # Whether `term` scatters the same number of rows on every pass.
        def stackable?(term) = term.operation == :gather_grad && term.options[:axis].eql?(0) && steady?(term.inputs[1])

        # Whether a node has the same shape on every pass.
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

      Gradients::Edges.define(:while_loop) { |node| Dependencies.new(Layout.new(node)).edges }

      Gradients.non_differentiable :loop_variable

      Gradients.define :while_loop do |node, grads, needed|
        forward = Layout.new(node).forward
        raise TensorStream::NotImplementedError, "there is no second derivative through the loop #{forward.name}; unroll it" if forward

        Backward.new(self, node, grads, needed).gradients
      end
    end
  end
end
