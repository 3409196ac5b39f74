# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # The gradient of a loop: a second loop, which goes through the forward loop's iterations from last to first.
      #
      # Its body is the backpropagation of the forward body. That uses the forward body's nodes, whose values the
      # evaluator records on each iteration. The two loops mirror each other:
      #
      #     forward loop                    backward loop
      #     a loop variable                 a loop variable, which carries its gradient to the iteration before
      #     a stacked output                a sequence, whose rows are that output's gradients
      #     a sequence                      a stacked output, which collects the gradients of its rows
      #     an outer node that it captures  a running total: see {CapturedGradients}
      #
      # An output of the backward loop can be read only once its node is built. So while the body is being built, each
      # gradient is represented by a reader: a lambda that gives it afterwards.
      # @api private
      class Backward
        # @param grads [Array] the gradient of each output of the loop `node`, or nil
        # @param needed [Array<Boolean>] for each of its edges: its start values, sequences and captured nodes
        def initialize(builder, node, grads, needed)
          @outer = builder
          @node = node
          @grads = grads
          @forward = Sections.new(node)
          @variable_count = @forward.variables.size
          dependencies = Dependencies.new(@forward)

          # What the body reads besides its variables: rows, then captured nodes. nil where no gradient is wanted.
          @body_inputs = (@forward.rows + dependencies.captured).each_with_index.map do |input, position|
            input if needed[@variable_count + position]
          end

          # The positions of the variables whose gradients the backward loop must carry.
          needed_starts = (0...@variable_count).select { |position| needed[position] }
          outputs_with_grads = grads.each_index.select { |output| grads[output] }
          @carried = dependencies.carried(needed_starts, @body_inputs.compact, outputs_with_grads)
        end

        # @return [Array] the gradient for each of the loop's edges
        def gradients
          final_grads = @carried.map { |position| final_grad(position) }
          @loop = BackwardLoop.new(@outer, @node, @forward)
          readers = @loop.frame.build { build_body(final_grads) }
          return [] if @loop.empty?

          @loop.finish
          start_grads = Array.new(@variable_count) do |position|
            output = @carried.index(position)
            @loop.output(output) if output
          end
          start_grads + readers.map { |reader| reader&.call }
        end

        private

        # The gradient of a variable's final value, which the backward loop starts from.
        def final_grad(position)
          grad = @grads[position] || @outer.zeros_like(@outer.output(@node, position))
          @outer.cast(grad, @forward.variables[position].data_type)
        end

        # @return [Array<Proc, nil>] a reader of the gradient of each of the body's inputs
        def build_body(final_grads)
          variables = @carried.map { |position| @forward.variables[position] }
          inputs = @body_inputs.compact
          backpropagation = Gradients::Backpropagation.new(@loop.inner, variables + inputs, frame: @forward.frame)
          grads = backpropagation.run(variable_seeds(final_grads) + stacked_seeds)

          variables.each { |variable| carry_back(variable, grads.shift) }

          captured = CapturedGradients.new(@loop, @forward)
          @body_inputs.each_with_index.map do |input, position|
            next unless input

            # The rows of sequences come first. The rest are captured nodes, whose gradients are collected apart.
            grad = grads.shift
            sequence = @forward.sequences[position]
            if sequence
              sequence_reader(sequence, grad) if grad
            else
              captured.reader(input, backpropagation.captured(input))
            end
          end
        end

        # The gradient of a variable's next value arrives in a variable of the backward loop.
        def variable_seeds(final_grads)
          @carried.each_with_index.map do |position, index|
            Gradients::Backpropagation::Seed.new(@forward.results[position], @loop.add_variable(final_grads[index]))
          end
        end

        # The gradient of a stacked value arrives as a row of the stack's gradient.
        def stacked_seeds
          @forward.stacked.zip(@grads.drop(@variable_count)).filter_map do |value, stack_grad|
            Gradients::Backpropagation::Seed.new(value, @loop.add_sequence(stack_grad)) if stack_grad
          end
        end

        # Passes a variable's gradient on to the iteration before.
        def carry_back(variable, grad)
          grad ||= @loop.inner.zeros_like(variable)
          @loop.add_result(@loop.inner.cast(grad, variable.data_type))
        end

        def sequence_reader(sequence, row_grad)
          stack = @loop.add_stacked(row_grad)
          -> { @outer.reshape_like(stack.call, sequence) }
        end
      end
    end
  end
end
