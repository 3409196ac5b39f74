# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One head's outputs and labels in a graph, in the forms that losses and metrics take.
    class Scored
      # The placeholders that belong to a head. All but `labels` may be nil.
      Targets = Struct.new(:labels, :sample_weights, :present)

      # Whether two shapes have the same rows, if axes of length 1 may come and go.
      def self.same_but_for_ones?(left, right)
        return false unless left && right

        lengths_match?(left.drop(1), right.drop(1))
      end

      # A length that is not known yet may be any, 1 included.
      def self.lengths_match?(left, right)
        return (left + right).all?(1) if left.empty? || right.empty?

        firsts_match = left.first.nil? || right.first.nil? || left.first == right.first
        return true if firsts_match && lengths_match?(left.drop(1), right.drop(1))
        return true if left.first == 1 && lengths_match?(left.drop(1), right)

        right.first == 1 && lengths_match?(left, right.drop(1))
      end
      private_class_method :lengths_match?

      # @return [Share]
      attr_reader :share

      def initialize(head, given_outputs, targets, share)
        @head = head
        @given_outputs = given_outputs
        @targets = targets
        @share = share
      end

      def outputs
        @outputs ||= Outputs.new(@given_outputs, @head.loss)
      end

      # The number of rows in the batch.
      def rows
        first_labels = Training.parts_of(@targets.labels).first
        TF.shape(first_labels)[0]
      end

      # The labels as they were fed, with zeros for those to ignore.
      def given_labels
        labels = @targets.labels
        @given_labels ||= @head.ignore_label ? TF.where(wanted_labels, labels, TF.zeros_like(labels)) : labels
      end

      # Whether the labels are class numbers, one for each row of scores.
      def sparse?
        return @head.loss == :sparse_cross_entropy if @head.loss.is_a?(Symbol)

        outputs.classes.to_i > 1 && label_tensor.shape.ndims < outputs.tensor.shape.ndims.to_i
      end

      # With the outputs' shape, or for class numbers without their last axis.
      def labels
        @labels ||= TF.cast(like_labels(label_tensor), sparse? ? :int32 : outputs.tensor.dtype)
      end

      def true_classes
        return labels if sparse?

        outputs.binary? ? TF.cast(labels > 0.5, :int32) : TF.argmax(labels, -1)
      end

      # The outputs less the labels.
      def errors(metric)
        if sparse?
          Training.refuse("#{metric} compares each output with a label, " \
            "but y has one class number for a row of scores")
        end

        outputs.tensor - labels
      end

      # @return [Weighting]
      def weighting
        @weighting ||= begin
          masks = {"ignore_label" => ignore_mask, "a ragged y" => @targets.present, "the padding mask" => padding_mask}
          weights = {"sample_weights" => @targets.sample_weights}
          Weighting.new(masks.compact, weights.compact)
        end
      end

      # A lambda sees the rows of all ranks, since its value for a batch need not be a sum over rows.
      # @return [TensorStream::Tensor] its values
      def call_lambda(function, role)
        all_labels, all_outputs = whole_batch
        LambdaCall.new(function, role).call(all_labels, all_outputs)
      end

      # The weighting of what {#call_lambda} gives.
      def lambda_weighting(own = weighting) = own.map { |factor| share.all_rows(factor) }

      private

      def label_tensor
        return given_labels if given_labels.is_a?(TensorStream::Tensor)

        Training.refuse("the built-in losses and metrics need one tensor of labels; " \
          "give a Hash with a loss for each output, or a lambda")
      end

      # The labels and the outputs of all ranks.
      def whole_batch
        @whole_batch ||= [given_labels, @given_outputs].map { |side| share.all_rows(side) }
      end

      def ignore_mask
        return unless @head.ignore_label

        @head.loss.is_a?(Symbol) ? like_labels(wanted_labels) : wanted_labels
      end

      # False where a label is the one to ignore.
      def wanted_labels
        labels = @targets.labels
        Training.refuse("ignore_label needs one tensor of labels") unless labels.is_a?(TensorStream::Tensor)
        numbers = TF.cast(labels, :float32)
        ignored = Float(@head.ignore_label) #: Float
        ignored.nan? ? ~TF.is_nan(numbers) : TF.not_equal(numbers, ignored)
      end

      # Reshapes the labels, or a mask of them, to the shape that the loss takes. It never broadcasts.
      def like_labels(tensor)
        check_enough_classes
        check_label_shape(tensor.shape.shape)
        scores = outputs.tensor
        TF.reshape(tensor, sparse? ? TF.shape(scores)[...-1] : TF.shape(scores))
      end

      def check_enough_classes
        return unless outputs.classes == 1 && (@head.loss in :sparse_cross_entropy | :cross_entropy)

        Training.refuse("#{@head.loss} needs a score for each of 2 or more classes, but the outputs have shape " \
          "#{outputs.tensor.shape.shape}; for one, use :binary_cross_entropy")
      end

      def check_label_shape(given)
        of_scores = outputs.tensor.shape.shape
        wanted = sparse? ? of_scores&.slice(0...-1) : of_scores
        return if wanted.nil? || Scored.same_but_for_ones?(wanted, given)

        reader = @head.loss.is_a?(Symbol) ? @head.loss : "a metric"
        Training.refuse("#{@head.label_name} has rows of shape #{given&.drop(1)}, " \
          "but #{reader} needs #{wanted.drop(1)} for these outputs")
      end

      def padding_mask
        mask = outputs.mask if @given_outputs.is_a?(TensorStream::Tensor)
        return mask unless mask.is_a?(Layers::Masks::Lost)
        return if @head.ignore_label || @targets.present

        Training.refuse("the loss cannot tell which outputs are padding, as their mask does not pass through " \
          "#{mask.operation}; give the Trainer ignore_label:, or give the outputs a mask, or nil, with with_mask")
      end
    end
  end
end
