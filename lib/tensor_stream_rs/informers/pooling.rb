# frozen_string_literal: true

module TensorStreamRs
  module InformersAdapter
    # Reduces the states of a text's tokens to one vector, in the engine.
    class Pooling
      KINDS = %w[mean cls].freeze

      def initialize
        @session = TensorStream::Session.new(:rust_evaluator)
        TensorStream.graph.as_default do |graph|
          graph.numerics = :tensorflow
          @states = TensorStream.placeholder(:float32, [nil, nil, nil])
          @mask = TensorStream.placeholder(:float32, [nil, nil])
          @vectors = {"mean" => masked_mean, "cls" => TensorStream.gather(@states, 0, axis: 1)}
        end
      end

      # @param states [Tensor] `[texts, tokens, features]`
      # @param mask [Array<Array<Integer>>] 1 for each token, and 0 for padding
      # @return [Array<Array<Float>>]
      def call(kind, states, mask)
        @session.run(@vectors.fetch(kind), feed_dict: {@states => states, @mask => mask})
      end

      private

      def masked_mean
        weights = TensorStream.expand_dims(@mask, 2)
        TensorStream.reduce_sum(@states * weights, 1) / TensorStream.reduce_sum(weights, 1)
      end
    end
  end
end
