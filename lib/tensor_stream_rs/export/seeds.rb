# frozen_string_literal: true

module TensorStreamRs
  class Export
    # Which stream a random op draws from, by the Ruby evaluator's rules.
    # @api private
    module Seeds
      def self.options(node)
        graph_seed, op_seed = node.graph.random_seed&.to_i, node.options[:seed]&.to_i
        if graph_seed && op_seed
          stream("node #{node.object_id}", graph_seed ^ op_seed) + [:per_run, true]
        elsif graph_seed
          stream("graph #{node.graph.object_id}", graph_seed)
        else
          op_seed ? stream("op #{node.operation}", op_seed) : []
        end
      end

      def self.stream(name, seed) = [:stream, name, :seed_words, words(seed.abs)]

      # Some Rubies take a seed from 2**32 to 2**33 for its low word alone.
      def self.words(seed)
        low = seed & 0xffff_ffff
        (seed >> 32 == 1 && Random.new(seed).bytes(8) == Random.new(low).bytes(8)) ? [low] : seed.digits(1 << 32)
      end
      private_class_method :stream, :words
    end
  end
end
