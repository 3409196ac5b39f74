# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Ruby's own `inspect` of a graph, a session and the like would print every node of the graph. So would the message
    # of any NoMethodError about one. This prints a short summary.
    module Inspection
      def inspect = "#<#{self.class} #{Inspection.summary(self)}>"

      def self.summary(object)
        case object
        when TensorStream::Graph
          variables = object.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
          "#{object.node_keys.size} nodes, #{variables.size} variables"
        when TensorStream::Session
          parts = object.evaluator_names
          parts += ["closed"] if object.closed?
          parts.join(", ")
        when TensorStream::Train::Optimizer
          rate = object.instance_variable_get(:@learning_rate)
          rate ? "#{object.name}, learning rate #{rate}" : object.name.to_s
        when TensorStream::Train::Saver
          "#{object.variable_names.size} variables"
        when TensorStream::VariableScope
          object.name.to_s.inspect
        else
          "initializer"
        end
      end
    end
  end
end
