# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # The `while_loop` node of a gradient, while {Backward} adds variables, sequences and outputs to it.
      #
      # A method that adds an output returns a reader: a lambda that gives the output, once {#finish} has built the
      # node.
      # @api private
      class BackwardLoop
        # @return [Gradients::Builder] for nodes outside the loop
        attr_reader :outer

        # @return [Gradients::Builder] for nodes of its body
        attr_reader :inner

        # @return [LoopFrame]
        attr_reader :frame

        # @param forward [Sections] those of `forward_node`
        def initialize(builder, forward_node, forward)
          @outer = builder
          @inner = builder.nested
          @frame = LoopFrame.new(builder.graph, "backward", forward: forward.frame)
          @parts = Parts.new
          @parts.control = [forward_node]
        end

        # Adds a loop variable, and returns the node that stands for it. {#add_result} must give its next value later.
        def add_variable(start)
          variable = frame.variable(start)
          @parts.initial << start
          @parts.variables << variable
          variable
        end

        # Gives the first variable that has none yet its next value.
        # @return [Proc] a reader of that variable's final value
        def add_result(next_value)
          position = @parts.results.size
          @parts.results << next_value
          -> { output(position) }
        end

        # Adds a loop variable, whose next value the block computes from its current one.
        # @return [Proc] a reader of its final value
        def accumulate(start)
          add_result(yield(add_variable(start)))
        end

        # Adds a sequence, and returns the node that stands for its current row.
        def add_sequence(sequence)
          row = frame.row(sequence)
          @parts.sequences << sequence
          @parts.rows << row
          row
        end

        # Collects `value` from every iteration.
        # @return [Proc] a reader of the stack
        def add_stacked(value)
          position = @parts.stacked.size
          @parts.stacked << value
          -> { output(@parts.results.size + position) }
        end

        # @return [Proc] a reader of whether the loop ran any iteration
        def ran_at_all
          -> { output(@parts.results.size + @parts.stacked.size) }
        end

        # Runs the block outside the loop, in the middle of building its body.
        def outside(&) = LoopFrame.enter(frame.outer, &)

        # Whether it has no outputs, so that there is nothing to build.
        def empty? = @parts.results.empty? && @parts.stacked.empty?

        def finish
          @node = outer.op(:while_loop, *@parts.inputs, **@parts.options(frame.name, "forward"), name: "backward")
        end

        def output(position) = outer.output(@node, position)
      end
    end
  end
end
