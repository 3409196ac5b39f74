# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's softmax and its cross-entropies.
    # @api private
    module Softmax
      # Helpers that these gradient rules share. They are mixed into {Gradients::Builder}.
      module Jacobians
        # Sums over the axis of classes that `node` works along.
        def class_sum(tensor, node)
          sum(tensor, node.options[:axis] || -1, keepdims: true)
        end

        # The gradient of a softmax's logits, given that of its result p: (grad - sum(grad * p)) * p.
        def through_softmax(grad, probabilities, node)
          mean_grad = class_sum(mul(grad, probabilities), node)
          mul(sub(grad, mean_grad), probabilities)
        end

        Gradients::Builder.include(self)
      end

      Inference.define(:softmax, :log_softmax, :softmax_grad) { |op| op.dims(0) }

      Gradients.define_widened :softmax do |node, grad|
        [through_softmax(grad, node, node)]
      end

      # grad - softmax(x) * sum(grad)
      Gradients.define_widened :log_softmax do |node, grad|
        probabilities = op(:exp, node)
        [sub(grad, mul(probabilities, class_sum(grad, node)))]
      end

      # softmax_grad(x, upstream) is `through_softmax(upstream, softmax(x))` as one op.
      Gradients.define_widened :softmax_grad do |node, grad, needed|
        x, upstream = node.inputs
        probabilities = op(:softmax, x, **settings(node))
        if needed[0]
          mean_upstream = class_sum(mul(upstream, probabilities), node)
          mean_grad = class_sum(mul(grad, probabilities), node)
          probabilities_grad = sub(mul(grad, sub(upstream, mean_upstream)), mul(upstream, mean_grad))
          x_grad = through_softmax(probabilities_grad, probabilities, node)
        end
        upstream_grad = through_softmax(grad, probabilities, node) if needed[1]
        [x_grad, upstream_grad]
      end

      # A cross-entropy has two outputs: each row's loss, and `softmax(logits) - labels`, which TensorFlow calls the
      # backprop. The backprop has a gradient only in a second derivative.
      dense_ops = %i[softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2]
      Inference.define(*dense_ops, :sparse_softmax_cross_entropy_with_logits, outputs: true) do |op|
        logits = op.dims(0)
        (op.output == 1) ? logits : logits[...-1]
      end

      # dloss/dlogits = softmax(logits) * sum(labels) - labels, which is the backprop only if the labels sum to 1.
      # dloss/dlabels = -log_softmax(logits)
      Gradients.define_widened(*dense_ops) do |node, (loss_grad, backprop_grad), needed|
        logits, labels = node.inputs
        backprop = output(node, 1)
        probabilities = add(backprop, labels)
        row_grad = op(:expand_dims, loss_grad, -1) if loss_grad

        if needed[0]
          label_excess = sub(class_sum(labels, node), 1)
          slope = add(backprop, mul(probabilities, label_excess))
          via_loss = mul(row_grad, slope) if row_grad
          via_backprop = through_softmax(backprop_grad, probabilities, node) if backprop_grad
          logits_grad = add_n([via_loss, via_backprop])
        end
        if needed[1]
          weighted_logs = mul(row_grad, op(:log_softmax, logits, axis: -1)) if row_grad
          labels_grad = negate(add_all([weighted_logs, backprop_grad].compact))
        end
        [logits_grad, labels_grad]
      end

      # Here the labels are class numbers, so the backprop is the slope.
      Gradients.define_widened :sparse_softmax_cross_entropy_with_logits do |node, (loss_grad, backprop_grad)|
        logits = node.inputs[0]
        via_loss = mul(op(:expand_dims, loss_grad, -1), output(node, 1)) if loss_grad
        via_backprop = through_softmax(backprop_grad, op(:softmax, logits), node) if backprop_grad
        [add_n([via_loss, via_backprop])]
      end
    end
  end
end
