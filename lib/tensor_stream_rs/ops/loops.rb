# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Loops that run inside the graph, as functions of `TensorStream`. They need the Rust evaluator.
    module Loops
      # Repeats `body` while `cond` holds. Each is called once, with the loop variables, to build its subgraph.
      #
      # @param cond [#call] gives a boolean or numeric scalar; zero is false. It is tested before each iteration.
      # @param body [#call] gives the next value of each loop variable, of the same type and of any shape
      # @param loop_vars [Array] the start values. An inner Array that holds tensors keeps its parts, at any depth.
      # @param maximum_iterations [Integer, TensorStream::Tensor, nil] ends the loop quietly after this many iterations;
      #   without it, a loop raises {LimitError} at `TensorStreamRs.loop_limit`
      # @param back_prop [Boolean] false stops gradients
      # @param name [String, nil]
      # @return [Array<TensorStream::Tensor>] the final loop variables, nested as `loop_vars` are
      def while_loop(cond, body, loop_vars, maximum_iterations:, back_prop:, name:)
        assembly = Assembly.new(name || "while", cond: cond, body: body)
        initial = loop_vars.is_a?(Array) ? loop_vars : [loop_vars].compact
        raise TensorStream::ValueError, "while_loop needs at least one loop variable" if initial.empty?

        state = Nest.list(initial)
        finals, _stacks = assembly.build(initial: state.leaves, limit: maximum_iterations) do |variables, _rows|
          condition = cond.call(*state.pack(variables))
          results = body.call(*state.pack(variables))
          {condition:, results: assembly.leaves(state, results)}
        end
        state.pack(Loops.outputs(finals, back_prop))
      end

      # Folds `fn` over the rows of `elems`, and stacks every value that the accumulator takes.
      #
      # @param fn [#call] gets the accumulator and a row, and gives the next accumulator
      # @param elems [TensorStream::Tensor, Array] one sequence, or an Array of equally long tensors, whose rows `fn`
      #   then gets as an Array; it may be nested
      # @param initializer [TensorStream::Tensor, Array, nil] the first accumulator, or an Array of tensors, which may be nested;
      #   by default the first row, which is then also the first result
      # @param reverse [Boolean] whether to go from the last row to the first; results stay beside their rows
      # @param back_prop [Boolean] false stops gradients
      # @param name [String, nil]
      # @return [TensorStream::Tensor, Array<TensorStream::Tensor>] nested as the accumulator is
      def scan(fn, elems, initializer:, reverse:, back_prop:, name:)
        assembly = Assembly.new(name || "scan", fn: fn)
        inputs = Nest.of(elems)
        sequences = assembly.sequences(inputs.leaves)
        sequences = sequences.map { |rows| _op(:reverse, rows, [0]) } if reverse

        if initializer.nil?
          first_rows = sequences.map { |rows| rows[0] }
          sequences = sequences.map { |rows| _op(:strided_slice, rows, [1], [TensorStream.shape(rows)[0]], [1]) }
        end
        state = first_rows ? inputs : Nest.of(initializer)
        _finals, stacks = assembly.build(initial: first_rows || state.leaves, sequences:) do |variables, rows|
          accumulator = fn.call(state.pack(variables), inputs.pack(rows))
          {results: assembly.leaves(state, accumulator), stacked: :results}
        end

        if first_rows
          stacks = stacks.zip(first_rows, sequences).map { |stack, row, rows| Assembly.prepend_row(stack, row, rows) }
        end
        stacks = stacks.map { |stack| _op(:reverse, stack, [0]) } if reverse
        state.pack(Loops.outputs(stacks, back_prop))
      end

      # Applies `fn` to each row of `elems`, and stacks the results.
      #
      # @param fn [#call] gets a row, and gives a tensor or an Array of tensors, which may be nested
      # @param elems [TensorStream::Tensor, Array] one sequence, or an Array of equally long tensors, whose rows `fn`
      #   then gets as an Array; it may be nested
      # @param dtype [Symbol, Array<Symbol>, nil] the type of each result, which is checked if it is given
      # @param back_prop [Boolean] false stops gradients
      # @param name [String, nil]
      # @return [TensorStream::Tensor, Array<TensorStream::Tensor>] nested as `fn` gives them
      def map_fn(fn, elems, dtype:, back_prop:, name:)
        assembly = Assembly.new(name || "map", fn: fn)
        inputs = Nest.of(elems)
        types = dtype && [dtype].flatten
        outputs = inputs
        _, stacks = assembly.build(sequences: assembly.sequences(inputs.leaves)) do |_, rows|
          outputs = Nest.of(fn.call(inputs.pack(rows)))
          {stacked: assembly.typed(outputs.leaves, types)}
        end
        outputs.pack(Loops.outputs(stacks, back_prop))
      end

      # @api private
      def self.outputs(tensors, back_prop)
        back_prop ? tensors : tensors.map { |tensor| TensorStream.stop_gradient(tensor) }
      end
    end
  end
end
