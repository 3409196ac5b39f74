# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Branches and loops.
      class Control < Importer
        include Shared::Loops

        # Both branches are built, but the engine runs only what the one that is taken needs.
        define "If" do |condition, then_branch:, else_branch:|
          next inline(condition.scalar.known ? then_branch : else_branch, certain: true) if condition.constant

          if_true = only_tensors(inline(then_branch))
          if_false = only_tensors(inline(else_branch))
          @scope.note_varying_rank if if_true.zip(if_false).any? { |a, b| b && a.dims&.size != b.dims&.size }
          predicate = condition.scalar.node
          choice = ->(a, b) { Value.of(TensorStream.cond(predicate, a.node, b.node)) }
          if_true.zip(if_false).map { |a, b| @scope.cache_tracker&.choose(a, b, &choice) || choice.call(a, b) }
        end

        # The body takes a counter, a condition and the carried values. It gives the next condition, the carried values
        # and the values to stack.
        define "Loop" do |limit = nil, condition = nil, *initial, body:|
          start = [Value.from(0), condition&.scalar || Value.from(true), *only_tensors(initial)]
          outcome = iterate(start, limit: limit && map(:max, limit.scalar, 0)) do |state, _rows|
            counter = state.fetch(0)
            running = state.fetch(1)
            results = only_tensors(inline(body, state))
            # With no condition given, the body's own is ignored.
            keep_running = condition ? results.fetch(0).scalar : running
            carried = results.drop(1).first(initial.size)
            stacked = results.drop(1 + initial.size)
            Iteration.new(condition: running, state: [counter + 1, keep_running, *carried], stacked:)
          end
          outcome.state.drop(2) + outcome.stacks
        end

        define "Scan" do |*inputs, body:, num_scan_inputs:,
          scan_input_axes: [], scan_input_directions: [], scan_output_axes: [], scan_output_directions: []|

          raise Unsupported, "the batches of opset 8" if opset < 9

          initial = inputs[...-num_scan_inputs]
          sequences = inputs.last(num_scan_inputs).each_with_index.map do |x, position|
            rows = x.move_axis(scan_input_axes.fetch(position, 0), 0)
            in_direction(rows, scan_input_directions[position] == 1)
          end
          outcome = iterate(initial, sequences:) do |state, rows|
            results = only_tensors(inline(body, state + rows))
            Iteration.new(state: results.first(state.size), stacked: results.drop(state.size))
          end
          stacks = outcome.stacks.each_with_index.map do |stack, position|
            ordered = in_direction(stack, scan_output_directions[position] == 1)
            axis = scan_output_axes[position]
            axis ? ordered.move_axis(0, axis) : ordered
          end
          outcome.state + stacks
        end

        private

        def only_tensors(values)
          raise Unsupported, "a sequence that passes through it" unless values.all?(Value)
          raise Unsupported, "integers of 4 or 2 bits that pass through it" if values.any?(Narrow)

          values
        end
      end
    end
  end
end
