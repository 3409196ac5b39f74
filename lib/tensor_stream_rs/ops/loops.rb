# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Loops that run inside the graph, as functions of `TensorStream`. They need the Rust evaluator.
    #
    # All three make one `while_loop` node. In loops/, {Nest} flattens nested state, {Assembly} builds the node,
    # {Sections} reads it, and {Backward} builds its gradient.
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
        assembly = Assembly.new(name || "while", cond:, body:)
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
      # @param initializer [TensorStream::Tensor, Array, nil] the first accumulator, or an Array of tensors, which may
      #   be nested; by default the first row, which is then also the first result
      # @param reverse [Boolean] whether to go from the last row to the first; each result stays at its row's position
      # @param back_prop [Boolean] false stops gradients
      # @param name [String, nil]
      # @return [TensorStream::Tensor, Array<TensorStream::Tensor>] nested as the accumulator is
      def scan(fn, elems, initializer:, reverse:, back_prop:, name:)
        assembly = Assembly.new(name || "scan", fn:)
        inputs = Nest.of(elems)
        sequences = assembly.sequences(inputs.leaves)
        sequences = Loops.reverse_rows(sequences) if reverse

        if initializer.nil?
          first_rows = sequences.map { |sequence| sequence[0] }
          sequences = sequences.map { |sequence| Loops.drop_first_row(sequence) }
        end
        state = first_rows ? inputs : Nest.of(initializer)
        _finals, stacks = assembly.build(initial: first_rows || state.leaves, sequences:) do |variables, rows|
          accumulator = fn.call(state.pack(variables), inputs.pack(rows))
          {results: assembly.leaves(state, accumulator), stacked: :results}
        end

        stacks = Loops.prepend_rows(first_rows, stacks, sequences) if first_rows
        stacks = Loops.reverse_rows(stacks) if reverse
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
        assembly = Assembly.new(name || "map", fn:)
        inputs = Nest.of(elems)
        sequences = assembly.sequences(inputs.leaves)
        types = dtype && [dtype].flatten

        results = inputs # The block replaces this, once `fn` has shown how its results are nested.
        _finals, stacks = assembly.build(sequences:) do |_variables, rows|
          results = Nest.of(fn.call(inputs.pack(rows)))
          {stacked: assembly.typed(results.leaves, types)}
        end
        results.pack(Loops.outputs(stacks, back_prop))
      end

      # @api private
      def self.outputs(tensors, back_prop)
        return tensors if back_prop

        tensors.map { |tensor| TF.stop_gradient(tensor) }
      end

      # @api private
      def self.reverse_rows(sequences)
        sequences.map { |sequence| TF._op(:reverse, sequence, [0]) }
      end

      # @api private
      def self.drop_first_row(sequence)
        row_count = TF.shape(sequence)[0]
        TF._op(:strided_slice, sequence, [1], [row_count], [1])
      end

      # Puts a row in front of each stack.
      # @api private
      def self.prepend_rows(rows, stacks, sequences)
        stacks.zip(rows, sequences).map do |stack, row, sequence|
          first = TF.expand_dims(row, 0)
          # A stack of no rows has lost its rows' shape, so it takes that of its sequence.
          rest = TF.reshape(stack, TF.shape(sequence))
          TF.concat([first, rest], 0)
        end
      end
    end
  end
end
