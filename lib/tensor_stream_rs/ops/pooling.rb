# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Pooling of images, on `TensorStream.nn`.
    #
    # `ksize` and `strides` are each an Integer, `[height, width]` or `[1, height, width, 1]`. `padding` is "SAME" or
    # "VALID", or for `max_pool` four pairs of margins; padded places never count.
    module Pooling
      # The largest value in each window.
      # @param data_format [String] "NHWC" or "NCHW"
      # @return [TensorStream::Tensor]
      def max_pool(x, ksize, strides, padding, data_format:, name:)
        Pooling.build(:max_pool, ksize, strides, padding, data_format, name) { |check| check.float(x) }
      end

      Gradients.define(:max_pool) { |node, grad| [op(:max_pool_grad, node.inputs[0], grad, **settings(node))] }
      Gradients.define(:max_pool_grad) { |node, grad| [nil, op(:max_pool_grad_grad, node.inputs[0], grad, **settings(node))] }
      Gradients.define(:max_pool_grad_grad) { |node, grad| [nil, op(:max_pool_grad, node.inputs[0], grad, **settings(node))] }

      # The mean of each window.
      # @param data_format [String] "NHWC" or "NCHW"
      # @return [TensorStream::Tensor]
      def avg_pool(x, ksize, strides, padding, data_format:, name:)
        Pooling.build(:avg_pool, ksize, strides, padding, data_format, name) { |check| check.float(x) }
      end

      Gradients.define(:avg_pool) { |node, grad| [op(:avg_pool_grad, shape(node.inputs[0]), grad, **settings(node))] }
      Gradients.define(:avg_pool_grad) { |node, grad| [nil, op(:avg_pool, grad, **settings(node))] }

      Inference.define :max_pool, :avg_pool, :max_pool_grad_grad do |op|
        images = op.dims?(0) || Array.new(4)
        Inference::Dims.slide(images, op.list(:ksize).drop(1), images[3], op.options)
      end
      Inference.define(:max_pool_grad) { |op| op.dims(0) }
      Inference.define(:avg_pool_grad, type: ->(op) { op.type(1) }) { |op| op.shape(0) }

      # @api private
      def self.build(operation, ksize, strides, padding, data_format, name)
        check = Arguments.new(operation)
        window = Window.new(check, data_format)
        options = {
          ksize: window.steps(ksize, "ksize"), strides: window.steps(strides, "strides"),
          padding: window.padding(padding, explicit: operation == :max_pool)
        }
        window.slide(yield(check), name) { |images, label| TensorStream._op(operation, images, **options, name: label) }
      end
    end
  end
end
