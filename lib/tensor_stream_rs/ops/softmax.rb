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
    end
  end
end
