# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Chooses the random stream that an op draws from: its own if it has a seed, or else its graph's if that has one.
    # The engine seeds its generator as Ruby's `Random` does, so that both evaluators draw the same numbers.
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

        # Within a session, ops that name the same stream share it.
        def stream(name, seed)
          {stream: name, seed_words: words(seed.abs)}
        end

        # The seed's 32-bit words, lowest first. Some versions of Ruby ignore a high word of 1, so ask this one.
        def words(seed)
          low_word = seed & 0xffff_ffff
          ignores_high_word = seed >> 32 == 1 && Random.new(seed).bytes(8) == Random.new(low_word).bytes(8)
          ignores_high_word ? [low_word] : seed.digits(1 << 32)
        end
      end
    end
  end
end
