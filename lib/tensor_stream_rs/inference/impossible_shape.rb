# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # What a shape rule raises, through {Operands#refuse}, for operands that no run could accept.
    class Mismatch < StandardError; end

    # The shape of a node whose rule raised {Mismatch}. To later nodes it is an unknown shape.
    #
    # A graph function that gets such a node raises at once. Loading a graph from a file does not, since the node may be
    # in a branch that never runs.
    class ImpossibleShape < TensorStream::TensorShape
      # @return [String] the rule's message
      attr_reader :problem

      def initialize(problem)
        super(nil)
        @problem = problem
      end
    end
  end
end
