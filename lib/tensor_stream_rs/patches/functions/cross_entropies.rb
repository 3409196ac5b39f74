# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # The cross-entropies broadcast or flatten labels of the wrong shape, and so give a plausible but wrong loss.
    module CrossEntropies
      # One number may label every logit, as it cannot be paired with the wrong one.
      def sigmoid_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        HalfPrecision.compute(TensorStream.convert_to_tensor(logits), labels) do |scores, given|
          targets = Literals.operand_for(scores, given, exact: true)
          unless targets.shape.ndims.eql?(0) || Ops::LabelShapes.settled?(targets, scores.shape.shape)
            targets = Ops::LabelShapes.checked(targets, _op(:shape, scores))
          end
          super(labels: targets, logits: scores, name: name)
        end
      end

      # The op itself checks the shapes that are not known yet.
      def softmax_cross_entropy_with_logits_v2(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        scores = TensorStream.convert_to_tensor(logits)
        targets = Literals.operand_for(scores, labels, exact: true)
        Ops::LabelShapes.settled?(targets, scores.shape.shape)
        super(labels: targets, logits: scores, name: name)
      end

      # Logits of rank 2 reach the op as they are; others are flattened first.
      def sparse_softmax_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        targets, scores = [labels, logits].map { |value| TensorStream.convert_to_tensor(value) }
        dims = scores.shape.shape
        unless dims&.empty? || Ops::LabelShapes.settled?(targets, dims&.slice(0...-1)) || dims&.size == 2
          shape = _op(:shape, scores)
          targets = Ops::LabelShapes.checked(targets, _op(:strided_slice, shape, [0], _op(:shape, shape) - 1, [1]))
        end
        Inference::ProvisionalShape.hidden { super(labels: targets, logits: scores, name: name) }
      end
    end
  end
end
