# frozen_string_literal: true

require_relative "loops/assembly"
require_relative "loops/backward"

module TensorStreamRs
  module Ops
    # Loops that run inside the graph, as functions of `TensorStream`. They need the Rust evaluator.
    module Loops
      # Repeats `body` while `cond` holds. Each is called once, with the loop variables, to build its subgraph.
      #
      # @param cond [#call] gives a boolean or numeric scalar; zero is false. It is tested before each pass.
      # @param body [#call] gives the next value of each loop variable, of the same type and of any shape
      # @param loop_vars [Array] the start values
      # @param maximum_iterations [Integer, TensorStream::Tensor, nil] ends the loop quietly after this many passes;
      #   without it, a loop raises {LimitError} at `TensorStreamRs.loop_limit`
      # @param name [String, nil]
      # @return [Array<TensorStream::Tensor>] the final loop variables
      def while_loop(cond, body, loop_vars, maximum_iterations: nil, name: nil)
        assembly = Assembly.new(name || "while", cond: cond, body: body)
        initial = loop_vars.is_a?(Array) ? loop_vars : [loop_vars].compact
        raise TensorStream::ValueError, "while_loop needs at least one loop variable" if initial.empty?

        assembly.build(initial: initial, limit: maximum_iterations) do |variables, _|
          condition = cond.call(*variables)
          results = body.call(*variables)
          {condition: condition, results: results.is_a?(Array) ? results : [results]}
        end.first
      end

      # Folds `fn` over the rows of `elems`, and stacks every value that the accumulator takes.
      #
      # @param fn [#call] gets the accumulator and a row, and gives the next accumulator
      # @param elems [TensorStream::Tensor, Array] one sequence, or an Array of equally long tensors, whose rows `fn`
      #   then gets as an Array
      # @param initializer [TensorStream::Tensor, Array, nil] the first accumulator, or an Array of tensors for several;
      #   by default the first row, which is then also the first result
      # @param reverse [Boolean] whether to go from the last row to the first; results stay beside their rows
      # @param back_prop [Boolean] false stops gradients
      # @param parallel_iterations, swap_memory, infer_shape accepted for TensorFlow's sake; they change nothing
      # @param name [String, nil]
      # @return [TensorStream::Tensor, Array<TensorStream::Tensor>] as many as there are accumulators
      def scan(fn, elems, initializer: nil, reverse: false, back_prop: true, parallel_iterations: nil, swap_memory: false, infer_shape: true, name: nil)
        assembly = Assembly.new(name || "scan", fn: fn)
        sequences = assembly.sequences(elems)
        sequences = sequences.map { |rows| _op(:reverse, rows, [0]) } if reverse
        model = initializer.nil? ? elems : initializer
        initial = initializer.nil? ? sequences.map { |rows| rows[0] } : Assembly.list(initializer)
        sequences = sequences.map { |rows| _op(:strided_slice, rows, [1], [TensorStream.shape(rows)[0]], [1]) } if initializer.nil?
        _, stacks = assembly.build(initial: initial, sequences: sequences) do |variables, rows|
          results = fn.call(Assembly.like(model, variables), Assembly.like(elems, rows))
          {results: (Assembly.several?(model) && results.is_a?(Array)) ? results : [results], stacked: :results}
        end
        stacks = stacks.zip(initial, sequences).map { |stack, row, rows| Assembly.prepend_row(stack, row, rows) } if initializer.nil?
        stacks = stacks.map { |stack| _op(:reverse, stack, [0]) } if reverse
        Assembly.like(model, back_prop ? stacks : stacks.map { |stack| TensorStream.stop_gradient(stack) })
      end

      # Applies `fn` to each row of `elems`, and stacks the results.
      #
      # @param fn [#call] gets a row, and gives a tensor or an Array of tensors
      # @param elems [TensorStream::Tensor, Array] one sequence, or an Array of equally long tensors, whose rows `fn`
      #   then gets as an Array
      # @param dtype [Symbol, Array<Symbol>, nil] the type of each result, which is checked if it is given
      # @param back_prop [Boolean] false stops gradients
      # @param parallel_iterations, swap_memory, infer_shape accepted for TensorFlow's sake; they change nothing
      # @param name [String, nil]
      # @return [TensorStream::Tensor, Array<TensorStream::Tensor>] as many as `fn` gives
      def map_fn(fn, elems, dtype: nil, back_prop: true, parallel_iterations: nil, swap_memory: false, infer_shape: true, name: nil)
        assembly = Assembly.new(name || "map", fn: fn)
        results = [] #: untyped
        _, stacks = assembly.build(sequences: assembly.sequences(elems)) do |_, rows|
          results = fn.call(Assembly.like(elems, rows))
          {stacked: assembly.typed(Assembly.list(results), dtype && [dtype].flatten)}
        end
        Assembly.like(results, back_prop ? stacks : stacks.map { |stack| TensorStream.stop_gradient(stack) })
      end

      TensorStream.extend(self)
    end
  end
end
