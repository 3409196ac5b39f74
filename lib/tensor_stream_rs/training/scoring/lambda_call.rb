# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Builds a user's loss or metric, and sees that it does not broadcast the labels against the outputs.
    # `outputs - labels` of shapes [n, 1] and [n] would compare every row with every other.
    class LambdaCall
      KINDS = Layers::Operations
      # Where a node's values come from. `bare` ones have had no axis added, moved or picked on purpose.
      Source = Struct.new(:side, :bare)

      # @param role [String] for errors
      def initialize(function, role)
        @function = function
        @role = role
      end

      # If the labels differ from the outputs only in axes of length 1, they are given the outputs' shape.
      def call(labels, outputs)
        values, clash = attempt(labels, outputs)
        values, clash = attempt(reshaped(labels, outputs), outputs) if clash
        return values unless clash

        shapes = clash.map { |operand| operand.shape.shape.inspect }.join(" and ")
        Training.refuse("#{@role} broadcasts labels against outputs, in shapes #{shapes}; give them one shape, with reshape or broadcast_to")
      end

      private

      def attempt(labels, outputs)
        graph = TF.get_default_graph
        first = graph.node_keys.size
        values = TF.convert_to_tensor(@function.call(labels, outputs))
        Training.refuse("#{@role} must give a tensor") unless values.is_a?(TensorStream::Tensor)

        @sources = {}.compare_by_identity
        Training.parts_of(labels).each { |part| @sources[part.op] = Source.new(:labels, true) }
        Training.parts_of(outputs).each { |part| @sources[part.op] = Source.new(:outputs, true) }
        built = graph.node_keys.drop(first).map { |key| graph.get_node(key) }
        [values, built.lazy.filter_map { |node| follow(node) }.first]
      end

      # Notes where the node's values come from.
      # @return [Array, nil] two of its operands, if it broadcasts one against the other
      def follow(node)
        operands = KINDS.inputs(node).select { |input| @sources.key?(input) }
        return if operands.empty? || KINDS::SHAPE_READERS.include?(node.operation)

        sources = operands.map { |input| @sources.fetch(input) }
        elementwise = KINDS::ELEMENTWISE.include?(node.operation)
        side = sources.map(&:side).uniq.one? ? sources.fetch(0).side : :both
        @sources[node] = Source.new(side, sources.all?(&:bare) && (elementwise || KINDS::IDENTITIES.include?(node.operation)))
        operands.combination(2).find { |pair| clash?(pair.fetch(0), pair.fetch(1)) } if elementwise
      end

      def clash?(left, right)
        return false if @sources.fetch(left).side == @sources.fetch(right).side

        short, long = [left.shape.shape, right.shape.shape].sort_by { |shape| shape.to_a.size }
        return false if short.nil? || long.nil? || short.empty?
        # The batch axis of the one meets another axis of the other.
        return short.first.nil? if short.size < long.size

        short != long && [left, right].all? { |operand| @sources.fetch(operand).bare } &&
          short.zip(long).drop(1).any? { |lengths| lengths.count(1) == 1 }
      end

      def reshaped(labels, outputs)
        if labels.is_a?(Hash)
          return labels.merge(labels.to_h { |key, part| [key, reshaped(part, outputs.is_a?(Hash) ? Training.lookup(outputs, key) : outputs)] })
        end
        return labels unless outputs.is_a?(TensorStream::Tensor) && Scored.same_but_for_ones?(labels.shape.shape, outputs.shape.shape)

        TF.reshape(labels, TF.shape(outputs))
      end
    end
  end
end
