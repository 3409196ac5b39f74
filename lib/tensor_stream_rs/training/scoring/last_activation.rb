# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Finds the sigmoid or softmax that a net's outputs come from, behind whatever has reshaped them since.
    class LastActivation
      KINDS = Layers::Operations
      ACTIVATIONS = %i[sigmoid softmax log_softmax].freeze
      # An activation commutes with these, so they can be applied to its logits instead.
      MOVES = (KINDS::IDENTITIES + KINDS::RESHAPES + KINDS::SELECTIONS + %i[cast transpose]).freeze
      # Applied to probabilities and constants, these give values that are still not logits.
      BLENDS = %i[
        add add_n avg_pool case concat div max max_pool mean min mul pad real_div reduce_max reduce_min reverse stack
        sub sum tile where
      ].freeze
      CONSTANTS = (KINDS::SHAPE_READERS + %i[const fill random_uniform]).freeze

      def initialize(outputs)
        @outputs = outputs.op
        @kinds = {}.compare_by_identity
      end

      # @return [Symbol, nil] nil if the outputs are not probabilities
      def name
        kind = kind_of(@outputs)
        kind if ACTIVATIONS.include?(kind)
      end

      # @return [TensorStream::Tensor, nil] in the outputs' layout; nil if they cannot be recovered
      def logits
        moves = []
        node = @outputs
        while MOVES.include?(node.operation)
          moves.unshift(node)
          node = node.inputs.first.op
        end
        return unless ACTIVATIONS.include?(node.operation)
        return unless node.operation == :sigmoid || classes_stay_last?(node, moves)

        # Replays the moves on the activation's input.
        moves.reduce(node.inputs.first) do |moved, move|
          TF._op(move.operation, moved, *move.inputs.drop(1), **move.options.except(:name, :internal_name))
        end
      end

      private

      def classes_stay_last?(softmax, moves)
        last_axis = softmax.shape.ndims.to_i - 1
        return false unless [nil, -1, last_axis].include?(softmax.options[:axis])

        classes = softmax.shape[-1].value
        moves.all? do |move|
          move.operation != :transpose && move.shape.ndims.to_i > 1 && move.shape[-1].value == classes
        end
      end

      # An activation's name, `:constant` or `:other`.
      def kind_of(node) = @kinds[node] ||= classify(node)

      def classify(node)
        operation = node.operation
        return operation if ACTIVATIONS.include?(operation)
        return :constant if CONSTANTS.include?(operation) || selector?(node)
        return kind_of(node.inputs.first.op) if MOVES.include?(operation)

        BLENDS.include?(operation) ? blend(node) : :other
      end

      # Whether it is a condition, or an axis or index that the data does not decide. Those choose among values, and
      # add none of their own.
      def selector?(node)
        return false if Training.float?(node.data_type)
        return true if node.data_type == :boolean

        sources = KINDS.reach([node.op]) { |reader| KINDS.inputs(reader) }
        sources.none? { |source| source.operation == :placeholder }
      end

      # The activation that a node's inputs come from, if all the rest are constants.
      def blend(node)
        found = nil
        KINDS.inputs(node).each do |input|
          kind = kind_of(input)
          return :other if kind == :other

          found = kind unless kind == :constant
        end
        found || :constant
      end
    end
  end
end
