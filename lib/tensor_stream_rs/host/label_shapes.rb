# frozen_string_literal: true

require_relative "../half_precision"

module TensorStreamRs
  module Host
    # The cross-entropies broadcast or flatten labels of the wrong shape, and so give a plausible but wrong loss.
    module LabelShapes
      # One number may label every logit, as it cannot be paired with the wrong one.
      def sigmoid_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        HalfPrecision.compute(TensorStream.convert_to_tensor(logits), labels) do |scores, given|
          targets = Literals.beside(scores, given, exact: true)
          unless targets.shape.ndims.eql?(0) || LabelShapes.settled?(targets, scores.shape.shape)
            targets = LabelShapes.checked(targets, _op(:shape, scores))
          end
          super(labels: targets, logits: scores, name: name)
        end
      end

      # The op itself checks the shapes that are not known yet.
      def softmax_cross_entropy_with_logits_v2(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        scores = TensorStream.convert_to_tensor(logits)
        targets = Literals.beside(scores, labels, exact: true)
        LabelShapes.settled?(targets, scores.shape.shape)
        super(labels: targets, logits: scores, name: name)
      end

      # Logits of rank 2 reach the op as they are; others are flattened first.
      def sparse_softmax_cross_entropy_with_logits(labels: nil, logits: nil, name: nil)
        return super if labels.nil? || logits.nil?

        targets, scores = [labels, logits].map { |value| TensorStream.convert_to_tensor(value) }
        dims = scores.shape.shape
        unless dims&.empty? || LabelShapes.settled?(targets, dims&.slice(0...-1)) || dims&.size == 2
          shape = _op(:shape, scores)
          targets = LabelShapes.checked(targets, _op(:strided_slice, shape, [0], _op(:shape, shape) - 1, [1]))
        end
        super(labels: targets, logits: scores, name: name)
      end

      # Whether the labels are known to have the shape `wanted`. Raises if they are known not to.
      def self.settled?(labels, wanted)
        dims = labels.shape.shape
        return false unless dims && wanted
        return dims.all? && wanted.all? if dims.size == wanted.size && dims.zip(wanted).all? { |pair| pair.compact.uniq.size < 2 }

        raise TensorStream::ValueError, "the logits need labels of shape #{wanted}, not #{dims}"
      end

      # The labels, behind an assertion on their shape.
      def self.checked(labels, wanted)
        tf = TensorStream
        given = tf._op(:shape, labels)
        # Each side lists both shapes, so that the two have one length whatever the ranks.
        sides = [[given, wanted], [wanted, given]].map { |first, second| tf.concat([tf._op(:shape, first), first, second], 0) }
        tf.control_dependencies([tf.assert_equal(*sides, message: "the labels' shape does not suit the logits")]) { tf.identity(labels) }
      end

      TensorStream::NN.singleton_class.prepend(self)
    end
  end
end
