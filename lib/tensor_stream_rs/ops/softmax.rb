# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's softmax and cross-entropies.
    # @api private
    module Softmax
      # What the rules of the softmax family share.
      module Jacobians
        def class_sum(tensor, node) = sum(tensor, node.options[:axis] || -1, keepdims: true)

        # Multiplies by the Jacobian of the softmax whose result is `probabilities`.
        def through_softmax(grad, probabilities, node)
          mul(sub(grad, class_sum(mul(grad, probabilities), node)), probabilities)
        end

        Gradients::Builder.include(self)
      end

      Inference.define(:softmax, :log_softmax, :softmax_grad) { |op| op.dims(0) }
      Gradients.define_widened(:softmax) { |node, grad| [through_softmax(grad, node, node)] }
      Gradients.define_widened(:log_softmax) { |node, grad| [sub(grad, mul(op(:exp, node), class_sum(grad, node)))] }

      Gradients.define_widened :softmax_grad do |node, grad, needed|
        x, upstream = node.inputs
        probabilities = op(:softmax, x, **settings(node))
        each_needed(needed) do |position|
          next through_softmax(grad, probabilities, node) if position == 1

          mean_upstream, mean_grad = [upstream, grad].map { |part| class_sum(mul(part, probabilities), node) }
          through_softmax(sub(mul(grad, sub(upstream, mean_upstream)), mul(upstream, mean_grad)), probabilities, node)
        end
      end

      Inference.define(
        :softmax_cross_entropy_with_logits, :softmax_cross_entropy_with_logits_v2,
        :sparse_softmax_cross_entropy_with_logits, outputs: true
      ) { |op| (op.output == 1) ? op.dims(0) : op.dims(0)[...-1] }

      # The op's second output is softmax - labels, which is the slope only where a row of labels sums to one.
      Gradients.define_widened :softmax_cross_entropy_with_logits, :softmax_cross_entropy_with_logits_v2 do |node, (of_loss, of_backprop), needed|
        logits, labels = node.inputs
        backprop = output(node, 1)
        probabilities = add(backprop, labels)
        weights = of_loss && op(:expand_dims, of_loss, -1)
        each_needed(needed) do |position|
          if position.zero?
            slope = add(backprop, mul(probabilities, sub(class_sum(labels, node), 1)))
            add_n([weights && mul(weights, slope), of_backprop && through_softmax(of_backprop, probabilities, node)])
          else
            negate(add_n([weights && mul(weights, op(:log_softmax, logits, axis: -1)), of_backprop]))
          end
        end
      end

      Gradients.define_widened :sparse_softmax_cross_entropy_with_logits do |node, (of_loss, of_backprop)|
        [add_n([of_loss && mul(op(:expand_dims, of_loss, -1), output(node, 1)),
          of_backprop && through_softmax(of_backprop, op(:softmax, node.inputs[0]), node)])]
      end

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
          Inference::ProvisionalShape.hidden { super(labels: targets, logits: scores, name: name) }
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
end
