# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # An optimizer reads its rate when it builds a step, so `learning_rate=` misses the steps that exist. Give each step
    # a node of its own for the rate, and change those nodes.
    module LearningRates
      # `float_type` is the type that a Float has in that step.
      RateNode = Struct.new(:node, :float_type)

      # Sets the rate of every step of this optimizer, built or not.
      # @param rate [Numeric, TensorStream::Tensor, Proc] a Proc is called now, and whenever a step is built
      def learning_rate=(rate)
        built = rate_nodes
        LearningRates.change(built, rate.is_a?(Proc) ? rate.call : rate) if built.any?
        super
      end

      class << self
        def change(rate_nodes, rate)
          if rate.is_a?(TensorStream::Tensor)
            check_tensor(rate, rate_nodes)
            rate_nodes.each { |built| AdjustableConstant.forward(built.node, rate) }
          elsif rate.is_a?(Numeric) && rate.real?
            value = Float(rate) #: Float
            rate_nodes.each { |built| AdjustableConstant.set(built.node, value, built.float_type) }
          else
            raise TensorStream::ValueError, "a learning rate must be a number or a tensor, not #{rate.inspect[0, 80]}"
          end
        end

        # A reset empties a graph, and keeps the object.
        def in_graph?(node) = node.graph[node.name].equal?(node)

        private

        def check_tensor(rate, rate_nodes)
          return if rate_nodes.all? { |built| built.node.graph.equal?(rate.graph) }

          raise TensorStream::ValueError, "this optimizer has a step in another graph than that of the learning rate #{rate.name}. " \
            "Use an optimizer for each graph"
        end
      end

      protected

      def prepare
        super
        holder = is_a?(TensorStream::Train::AdamOptimizer) ? :@lr_t : :@learning_rate_tensor
        rate = instance_variable_get(holder)
        # A number has just become a constant of this step's own. Other nodes may read a tensor that was given.
        rate = rate.graph.add_op!(:identity, rate, name: "learning_rate") unless @learning_rate.is_a?(Numeric)
        instance_variable_set(holder, rate)
        rate_nodes << RateNode.new(rate.op, Literals.float_type)
      end

      private

      def rate_nodes
        nodes = (@rate_nodes ||= [])
        nodes.keep_if { |built| LearningRates.in_graph?(built.node) }
      end

      # A copy's rate does not change the steps that the original built.
      def initialize_copy(original)
        super
        @rate_nodes = nil
      end
    end
  end
end
