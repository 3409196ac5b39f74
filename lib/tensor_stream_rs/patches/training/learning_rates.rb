# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # An optimizer reads its rate when it builds a training step, so `learning_rate=` misses the steps that exist. This
    # gives each step a node of its own for the rate, and changes those nodes (see {AdjustableConstant}).
    module LearningRates
      # One step's node for the rate, and the type that a Float has in that step.
      RateNode = Struct.new(:node, :float_type)

      # Sets the rate of every step of this optimizer, built or not.
      # @param rate [Numeric, TensorStream::Tensor, Proc] a Proc is called now, and whenever a step is built
      def learning_rate=(rate)
        nodes = rate_nodes
        if nodes.any?
          current_rate = rate.is_a?(Proc) ? rate.call : rate
          LearningRates.change(nodes, current_rate)
        end
        super
      end

      class << self
        def change(rate_nodes, rate)
          if rate.is_a?(TensorStream::Tensor)
            check_same_graph(rate, rate_nodes)
            rate_nodes.each { |entry| AdjustableConstant.forward(entry.node, rate) }
          elsif rate.is_a?(Numeric) && rate.real?
            value = Float(rate) #: Float
            rate_nodes.each { |entry| AdjustableConstant.set(entry.node, value, entry.float_type) }
          else
            raise TensorStream::ValueError, "a learning rate must be a number or a tensor, not #{rate.inspect[0, 80]}"
          end
        end

        # False after a reset, which empties a graph but keeps the Graph object.
        def in_graph?(node) = node.graph[node.name].equal?(node)

        private

        def check_same_graph(rate, rate_nodes)
          return if rate_nodes.all? { |entry| entry.node.graph.equal?(rate.graph) }

          raise TensorStream::ValueError,
            "this optimizer has a step in another graph than that of the learning rate #{rate.name}. " \
            "Use an optimizer for each graph"
        end
      end

      protected

      # TensorStream calls this once for each step, and it turns the rate into a tensor.
      def prepare
        super
        field = is_a?(TensorStream::Train::AdamOptimizer) ? :@lr_t : :@learning_rate_tensor
        rate = instance_variable_get(field)
        # A number has just become a constant of this step's own. A tensor may have other readers, so it is wrapped.
        rate = rate.graph.add_op!(:identity, rate, name: "learning_rate") unless @learning_rate.is_a?(Numeric)
        instance_variable_set(field, rate)
        rate_nodes << RateNode.new(rate.op, Literals.float_type)
      end

      private

      def rate_nodes
        nodes = (@rate_nodes ||= [])
        nodes.keep_if { |entry| LearningRates.in_graph?(entry.node) }
      end

      # A copy's rate does not change the steps that the original built.
      def initialize_copy(original)
        super
        @rate_nodes = nil
      end
    end
  end
end
