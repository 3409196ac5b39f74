# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Builds a `while_loop` from {Value}s.
      module Loops
        # What one iteration gives: the next state, the values to stack, and for a loop that has one, its condition.
        Iteration = Struct.new(:state, :stacked, :condition, keyword_init: true)
        # What a loop gives: the last state, and each stacked value over all iterations.
        Outcome = Struct.new(:state, :stacks)

        private

        # The state is taken to keep its ranks, which the run checks. Where the body shows that a variable does not, the
        # loop is built again without that assumption.
        # @param sequences [Array<Value>] of which each iteration gets one row
        # @param limit [Value, nil] the most iterations
        # @yieldparam state [Array<Value>]
        # @yieldparam rows [Array<Value>]
        # @yieldreturn [Iteration]
        # @return [Outcome]
        def iterate(initial, sequences: [], limit: nil, &body)
          ranks = initial.map { |start| start.dims&.size }
          loop do
            ranks = catch(:ranks_change) { return build_loop(initial, sequences, limit, ranks, &body) }
          end
        end

        def build_loop(initial, sequences, limit, ranks)
          operands = {initial: initial.map(&:node), sequences: sequences.map(&:node), limit: limit&.node}
          finals, stacks = Ops::Loops::Assembly.new("loop").build(**operands) do |variables, rows|
            iteration = yield(with_ranks(variables, ranks), rows.map { |row| Value.of(row) })
            steady = steady_ranks(ranks, iteration.state)
            throw :ranks_change, steady if steady != ranks

            loop_parts(iteration)
          end
          Outcome.new(with_ranks(finals, ranks), stacks.map { |stack| Value.of(stack) })
        end

        def with_ranks(nodes, ranks)
          nodes.zip(ranks).map { |node, rank| rank ? Value.of(node).with_checked_rank(rank) : Value.of(node) }
        end

        # `ranks`, with nil for each that the next state contradicts.
        def steady_ranks(ranks, next_state)
          ranks.zip(next_state).map do |rank, value|
            next_rank = value&.dims&.size
            rank if next_rank.nil? || next_rank == rank
          end
        end

        def loop_parts(iteration)
          parts = {results: iteration.state.map(&:node), stacked: iteration.stacked.map(&:node)}
          condition = iteration.condition
          condition ? parts.merge(condition: condition.node) : parts
        end

        # Reverses the first axis if `backwards`.
        def in_direction(x, backwards)
          backwards ? op(:reverse, x, [0]) : x
        end
      end
    end
  end
end
