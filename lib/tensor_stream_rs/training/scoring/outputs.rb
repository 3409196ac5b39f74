# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One tensor of a net's outputs, read as the scores of classes.
    class Outputs
      KINDS = Layers::Operations
      # Ops that do not mix the steps of a sequence, so that a mask from before them still holds.
      UNMIXING = (KINDS::ELEMENTWISE + KINDS::IDENTITIES + KINDS::RESHAPES + KINDS::SELECTIONS).freeze

      attr_reader :tensor

      # @param loss [Symbol, #call, nil]
      def initialize(tensor, loss)
        unless tensor.is_a?(TensorStream::Tensor)
          Training.refuse("the built-in losses and metrics need one tensor of outputs; " \
            "give a Hash with a loss for each output, or a lambda")
        end
        @tensor = tensor
        @loss = loss
        @activation = LastActivation.new(tensor)
      end

      # The length of the last axis, if it is known.
      def classes = (tensor.shape.ndims.to_i > 1) ? tensor.shape[-1].value : 1

      # Whether each score is a yes or a no of its own.
      def binary? = @loss == :binary_cross_entropy || classes == 1

      # How many classes a label may have, if that is known.
      def class_count = binary? ? 2 : classes

      # What a cross-entropy takes: the outputs, or what went into their last sigmoid or softmax.
      def logits
        @logits ||= undo_activation
      end

      def predicted_classes = binary? ? TF.cast(margins > 0, :int32) : TF.argmax(tensor, -1)

      # Grows with the chance of class 1.
      def positive_scores(metric)
        return margins if binary?

        Training.refuse("#{metric} needs two classes, but the outputs have #{classes}") unless classes == 2
        scores = @activation.logits || tensor
        scores[:ellipsis, 1] - scores[:ellipsis, 0]
      end

      # The padding mask of sequences, also behind a squeeze of their last axis.
      # @return [TensorStream::Tensor, Layers::Masks::Lost, nil]
      def mask
        return Layers::Masks.of(tensor) unless tensor.shape.ndims == 2

        node = tensor.op
        node = node.inputs.first.op while node.shape.ndims == 2 && UNMIXING.include?(node.operation)
        Layers::Masks.of(node) if node.shape.shape&.drop(1) == [tensor.shape[1].value, 1]
      end

      private

      # Positive where class 1 is the likelier.
      def margins
        return logits if @loss == :binary_cross_entropy

        before_sigmoid = @activation.logits if @activation.name == :sigmoid
        return before_sigmoid if before_sigmoid

        are_probabilities = @activation.name || Losses.regression?(@loss)
        are_probabilities ? tensor - 0.5 : tensor
      end

      def undo_activation
        name = @activation.name
        return tensor unless name

        check_activation(name)
        @activation.logits || refuse_probabilities(name)
      end

      def check_activation(name)
        return if Losses::ACTIVATIONS.fetch(@loss).include?(name)

        Training.refuse("the net ends in a #{name}, which does not suit #{@loss}; " \
          "use a sigmoid with :binary_cross_entropy, a softmax with the other cross-entropies, or no activation")
      end

      def refuse_probabilities(name)
        Training.refuse("#{@loss} takes logits, and cannot undo the #{name} that the net's outputs are " \
          "computed from; apply the #{name} last, along the last axis, or leave it out")
      end
    end
  end
end
