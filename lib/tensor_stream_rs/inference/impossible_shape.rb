# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # What a shape rule raises for operands that no run could accept.
    class Mismatch < StandardError; end

    # The shape of a node whose rule raised {Mismatch}. To later nodes it is unknown. A graph function raises at once
    # for such a node, but a file may hold one in a branch that never runs.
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
