# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Which stream a random op draws from. `:stream` follows the Ruby evaluator's rules; under :tensorflow numerics an
    # op with a seed uses `:own_stream` instead.
    # @api private
    class Seeds
      def initialize
        @seeded_operations = Set.new
      end

      def options(node)
        graph_seed, op_seed = node.graph.random_seed&.to_i, node.options[:seed]&.to_i
        return graph_seed ? stream("graph #{node.graph.object_id}", graph_seed) : [] unless op_seed

        seed = graph_seed ? graph_seed ^ op_seed : op_seed
        own = "node #{node.object_id} #{seed}"
        return [*stream(own, seed), :own_stream, own, :per_run, true] if graph_seed

        [*stream("op #{node.operation}", seed), :own_stream, own, :shares_stream, !@seeded_operations.add?(node.operation)]
      end

      private

      def stream(name, seed) = [:stream, name, :seed_words, words(seed.abs)]

      # Some Rubies take a seed from 2**32 to 2**33 for its low word alone.
      def words(seed)
        low = seed & 0xffff_ffff
        (seed >> 32 == 1 && Random.new(seed).bytes(8) == Random.new(low).bytes(8)) ? [low] : seed.digits(1 << 32)
      end
    end
  end
end
