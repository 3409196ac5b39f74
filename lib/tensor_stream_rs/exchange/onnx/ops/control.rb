# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's branches, loops and sequences.
    class Call
      # The engine runs only what the branch that is taken needs.
      define "If" do |condition, then_branch:, else_branch:|
        next inline(condition.scalar.known ? then_branch : else_branch) if condition.constant

        tensors(inline(then_branch)).zip(tensors(inline(else_branch))).map do |taken, other|
          Value.of(TensorStream.cond(condition.scalar.node, taken.node, other.node))
        end
      end

      define "Loop" do |limit = nil, condition = nil, *initial, body:|
        starts = [Value.from(0), condition&.scalar || Value.from(true), *tensors(initial)]
        finals, stacks = iterate(starts, limit: limit && map(:max, limit.scalar, 0)) do |state, _|
          count, going, *carried = state
          again, *results = tensors(inline(body, state))
          # With no condition given, the body's own is ignored.
          {condition: going, results: [count + 1, condition ? again.scalar : going, *results.first(carried.size)], stacked: results.drop(carried.size)}
        end
        finals.drop(2) + stacks
      end

      define "Scan" do |*inputs, body:, num_scan_inputs:, scan_input_axes: [], scan_input_directions: [], scan_output_axes: [], scan_output_directions: []|
        raise Unsupported, "the batches of opset 8" if opset < 9

        initial, sequences = inputs[...-num_scan_inputs], inputs.last(num_scan_inputs)
        sequences = sequences.zip(scan_input_axes, scan_input_directions).map do |x, axis, direction|
          directed(x.move_axis(axis || 0, 0), direction)
        end
        finals, stacks = iterate(initial, sequences:) do |carried, rows|
          results = tensors(inline(body, carried + rows))
          {results: results.first(carried.size), stacked: results.drop(carried.size)}
        end
        finals + stacks.zip(scan_output_axes, scan_output_directions).map do |x, axis, direction|
          directed(x, direction).then { |y| axis ? y.move_axis(0, axis) : y }
        end
      end

      # A sequence is an Array, so its length and the positions in it must be known while loading.
      define("SequenceEmpty") { |dtype: 1| [[]] }
      define("SequenceConstruct") { |first, *others| [[first, *others]] }
      define("SequenceLength") { |sequence| Value.from(sequence.size) }
      define("SequenceAt") { |sequence, position| sequence.fetch(fixed(position.scalar, "a position")) }

      define "SequenceInsert" do |sequence, x, position = nil|
        at = position ? fixed(position.scalar, "a position") : sequence.size
        [[*sequence[...at], x, *sequence[at..]]]
      end

      define "ConcatFromSequence" do |sequence, axis:, new_axis: 0|
        new_axis.zero? ? concat(sequence, axis) : op(:stack, *sequence, axis:)
      end

      define "SplitToSequence" do |x, split = nil, axis: 0, keepdims: 1|
        next [outputs(:split, split.list.size, x, split, axis)] if split&.rank == 1

        length, step = fixed(x.size(axis), "a length"), split ? fixed(split, "a split") : 1
        count = output_limited((length + step - 1) / step)
        parts = outputs(:split, count, x, (0...length).step(step).map { |first| [step, length - first].min }, axis)
        [(split || keepdims == 1) ? parts : parts.map { |part| part.squeeze([axis]) }]
      end

      def tensors(values) = values.all?(Value) ? values : raise(Unsupported, "a sequence that passes through it")

      def directed(x, direction) = (direction == 1) ? op(:reverse, x, [0]) : x

      # A loop. Its variables are taken to keep their ranks, which the run checks, unless the body shows that they do not.
      # @yieldreturn [Hash] the `results`, and any `stacked` values and `condition`
      # @return [Array] the final variables, and the stacks
      def iterate(initial, sequences: [], limit: nil, ranks: initial.map { |start| start.dims&.size }, &body)
        wrap = ->(nodes) { nodes.map { |node| Value.of(node) } }
        ranked = ->(nodes) { wrap.call(nodes).zip(ranks).map { |value, rank| rank ? op(:ensure_shape, value, [-1] * rank) : value } }
        kept = catch(:rank_changes) do
          assembly = Ops::Loops::Assembly.new("loop")
          finals, stacks = assembly.build(initial: initial.map(&:node), sequences: sequences.map(&:node), limit: limit&.node) do |variables, rows|
            parts = body.call(ranked.call(variables), wrap.call(rows))
            steady = ranks.zip(parts[:results]).map { |rank, result| rank if [nil, rank].include?(result&.dims&.size) }
            throw :rank_changes, steady if steady != ranks
            parts.transform_values { |part| part.is_a?(Array) ? part.map(&:node) : part.node }
          end
          return [ranked.call(finals), wrap.call(stacks)]
        end
        iterate(initial, sequences:, limit:, ranks: kept, &body)
      end
    end
  end
end
