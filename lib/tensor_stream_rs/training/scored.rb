# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A net's outputs and their labels, in the forms that the built-in losses and metrics take.
    class Scored
      attr_reader :given_labels, :outputs

      def initialize(labels, outputs, loss)
        @given_labels, @outputs, @loss = labels, outputs, loss
      end

      def rows = TF.shape(given_labels.is_a?(Hash) ? given_labels.values.first : given_labels)[0]

      def logits
        Losses::ACTIVATIONS.fetch(@loss, %i[softmax log_softmax sigmoid]).include?(scores.op.operation) ? scores.op.inputs.first : scores
      end

      def scores
        unless [outputs, given_labels].all?(TensorStream::Tensor)
          Training.refuse("the built-in losses and metrics need one tensor of outputs and one of labels; give a lambda")
        end
        outputs
      end

      def classes = (scores.shape.ndims.to_i > 1) ? scores.shape[-1].value : 1

      # One class number for each row of scores.
      def sparse?
        @loss == :sparse_cross_entropy ||
          (!Losses::FUNCTIONS.key?(@loss) && classes.to_i > 1 && given_labels.shape.ndims < scores.shape.ndims.to_i)
      end

      def binary? = @loss == :binary_cross_entropy || (!sparse? && classes == 1)

      # With the outputs' shape, or for class numbers without their last axis.
      def labels
        @labels ||= begin
          wanted, shape = scores.shape.shape, TF.shape(scores)
          if classes == 1 && !binary_loss_possible?
            Training.refuse("#{@loss} needs a score for each of 2 or more classes, but the outputs have shape #{wanted}; for one, use :binary_cross_entropy")
          end
          wanted, shape = wanted&.slice(0...-1), shape[...-1] if sparse?
          unless fits?(wanted)
            reader = @loss.is_a?(Symbol) ? @loss : "a metric"
            Training.refuse("y has rows of shape #{given_labels.shape.shape.drop(1)}, but #{reader} needs #{wanted.drop(1)} for these outputs")
          end
          TF.reshape(TF.cast(given_labels, sparse? ? :int32 : scores.dtype), shape)
        end
      end

      def true_classes
        return labels if sparse?

        binary? ? TF.cast(labels > 0.5, :int32) : TF.argmax(labels, -1)
      end

      def predicted_classes
        return TF.argmax(scores, -1) unless binary?

        TF.cast(((@loss in :mse | :mae | :huber) ? scores - 0.5 : logits) > 0, :int32)
      end

      # Grows with the chance of class 1.
      def positive_scores(metric)
        return logits if binary?

        (classes == 2) ? logits[:ellipsis, 1] - logits[:ellipsis, 0] : Training.refuse("#{metric} needs two classes, but the outputs have #{classes}")
      end

      private

      def binary_loss_possible? = !(@loss in :sparse_cross_entropy | :cross_entropy)

      # Axes of length 1 may come and go.
      def fits?(wanted)
        return true unless wanted

        ours, theirs = [wanted, given_labels.shape.shape].map { |dims| dims.drop(1) - [1] }
        ours.size == theirs.size && ours.zip(theirs).all? { |pair| pair.compact.uniq.size < 2 }
      end
    end
  end
end
