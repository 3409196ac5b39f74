# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # The cross-entropies broadcast or flatten labels of the wrong shape, and so give a plausible but wrong loss.
    #
    # `LabelShapes.settled?` raises if the static shapes differ, and says whether they are sure to match. If they are
    # not, `LabelShapes.checked` adds a check that runs with the graph.
    module CrossEntropies
      def sigmoid_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        HalfPrecision.compute(TensorStream.convert_to_tensor(logits), labels) do |scores, given_labels|
          targets = Literals.operand_for(scores, given_labels, exact: true)
          # One number may label every logit, as it cannot be paired with the wrong one.
          is_scalar = targets.shape.ndims.eql?(0)
          unless is_scalar || Ops::LabelShapes.settled?(targets, scores.shape.shape)
            targets = Ops::LabelShapes.checked(targets, _op(:shape, scores))
          end
          super(labels: targets, logits: scores, name:)
        end
      end

      def softmax_cross_entropy_with_logits_v2(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        scores = TensorStream.convert_to_tensor(logits)
        targets = Literals.operand_for(scores, labels, exact: true)
        # Only for its error. The op itself checks the shapes that are not known yet.
        Ops::LabelShapes.settled?(targets, scores.shape.shape)
        super(labels: targets, logits: scores, name:)
      end

      def sparse_softmax_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        targets = TensorStream.convert_to_tensor(labels)
        scores = TensorStream.convert_to_tensor(logits)
        if CrossEntropies.sparse_labels_need_check?(targets, scores.shape.shape)
          shape = _op(:shape, scores)
          all_but_last_axis = _op(:strided_slice, shape, [0], _op(:shape, shape) - 1, [1])
          targets = Ops::LabelShapes.checked(targets, all_but_last_axis)
        end
        Inference::ProvisionalShape.hidden { super(labels: targets, logits: scores, name:) }
      end

      def self.sparse_labels_need_check?(labels, logit_dims)
        return false if logit_dims == [] # TensorStream refuses scalar logits.
        return false if Ops::LabelShapes.settled?(labels, logit_dims&.slice(0...-1))

        # At rank 2 the op checks for itself. Other ranks are flattened before it sees them.
        logit_dims&.size != 2
      end
    end
  end
end
