# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Builds a user's loss or metric, and sees that it does not broadcast the labels against the outputs.
    # `outputs - labels` of shapes [n, 1] and [n] would compare every row with every other.
    class LambdaCall
      KINDS = Layers::Operations
      # Where a node's values come from: `side` is `:labels`, `:outputs` or `:both`. They are `bare` if no axis has
      # been added, moved or picked on the way, which would show that a broadcast is meant.
      Source = Struct.new(:side, :bare)

      # @param role [String] for errors
      def initialize(function, role)
        @function = function
        @role = role
      end

      # If the lambda refuses or broadcasts labels that differ from the outputs only in axes of length 1, it is given
      # them again in the outputs' shape.
      def call(labels, outputs)
        values, clash = attempt_as_given(labels, outputs)
        values, clash = attempt(reshaped(labels, outputs), outputs) if clash || values.nil?
        return values unless clash

        shapes = clash.map { |operand| operand.shape.shape.inspect }.join(" and ")
        Training.refuse("#{@role} broadcasts labels against outputs, in shapes #{shapes}; " \
          "give them one shape, with reshape or broadcast_to")
      end

      private

      # As {#attempt}, or nil if an op refuses its operands. If the labels' shape is not the cause, the next attempt
      # raises the same error.
      def attempt_as_given(labels, outputs)
        attempt(labels, outputs)
      rescue TensorStream::ValueError
        nil
      end

      # @return [Array] the lambda's values, and the first two operands that it broadcasts against each other, if any
      def attempt(labels, outputs)
        values = nil #: untyped
        built = Training.nodes_built { values = TF.convert_to_tensor(@function.call(labels, outputs)) }
        Training.refuse("#{@role} must give a tensor") unless values.is_a?(TensorStream::Tensor)

        @sources = {}.compare_by_identity
        Training.parts_of(labels).each { |part| @sources[part.op] = Source.new(:labels, true) }
        Training.parts_of(outputs).each { |part| @sources[part.op] = Source.new(:outputs, true) }
        clash = built.lazy.filter_map { |node| follow(node) }.first
        [values, clash]
      end

      # Notes where the node's values come from.
      # @return [Array, nil] two of its operands, if it broadcasts one against the other
      def follow(node)
        operands = KINDS.inputs(node).select { |input| @sources.key?(input) }
        return if operands.empty? || KINDS::SHAPE_READERS.include?(node.operation)

        sources = operands.map { |input| @sources.fetch(input) }
        elementwise = KINDS::ELEMENTWISE.include?(node.operation)
        side = sources.map(&:side).uniq.one? ? sources.fetch(0).side : :both
        keeps_axes = elementwise || KINDS::IDENTITIES.include?(node.operation)
        @sources[node] = Source.new(side, keeps_axes && sources.all?(&:bare))
        operands.combination(2).find { |pair| clash?(pair.fetch(0), pair.fetch(1)) } if elementwise
      end

      def clash?(left, right)
        return false if @sources.fetch(left).side == @sources.fetch(right).side

        short, long = [left.shape.shape, right.shape.shape].sort_by { |shape| shape.to_a.size }
        return false if short.nil? || long.nil? || short.empty?
        # With unequal ranks, the batch axis of the one would meet another axis of the other.
        return short.first.nil? if short.size < long.size
        return false unless @sources.fetch(left).bare && @sources.fetch(right).bare

        # With equal ranks, an axis of length 1 would be stretched.
        short.zip(long).drop(1).any? { |lengths| lengths.count(1) == 1 }
      end

      def reshaped(labels, outputs)
        return reshaped_by_key(labels, outputs) if labels.is_a?(Hash)
        return labels unless outputs.is_a?(TensorStream::Tensor)
        return labels unless Scored.same_but_for_ones?(labels.shape.shape, outputs.shape.shape)

        TF.reshape(labels, TF.shape(outputs))
      end

      def reshaped_by_key(labels, outputs)
        parts = labels.to_h do |key, part|
          output = outputs.is_a?(Hash) ? Training.lookup(outputs, key) : outputs
          [key, reshaped(part, output)]
        end
        labels.merge(parts) # Unlike `to_h`, this keeps the default proc that takes Strings and Symbols alike.
      end
    end
  end
end
