# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Which stream a random op draws from: its own if it has a seed, and otherwise its graph's if that has one.
    # @api private
    module Seeds
      class << self
        # @return [Hash] the engine's options, which are none for an unseeded op
        def options(node)
          graph_seed = node.graph.random_seed&.to_i
          op_seed = node.options[:seed]&.to_i
          if op_seed
            seed = op_seed ^ graph_seed.to_i
            stream("node #{node.object_id} #{seed}", seed)
          elsif graph_seed
            stream("graph #{node.graph.object_id}", graph_seed)
          else
            {}
          end
        end

        private

        def stream(name, seed) = {stream: name, seed_words: words(seed.abs)}

        # Some Rubies take a seed from 2**32 to 2**33 for its low word alone.
        def words(seed)
          low = seed & 0xffff_ffff
          only_low_counts = seed >> 32 == 1 && Random.new(seed).bytes(8) == Random.new(low).bytes(8)
          only_low_counts ? [low] : seed.digits(1 << 32)
        end
      end
    end
  end
end
