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
        Pooling.build(:max_pool, x, ksize:, strides:, padding:, data_format:, name:)
      end

      # The mean of each window.
      # @param data_format [String] "NHWC" or "NCHW"
      # @return [TensorStream::Tensor]
      def avg_pool(x, ksize, strides, padding, data_format:, name:)
        Pooling.build(:avg_pool, x, ksize:, strides:, padding:, data_format:, name:)
      end

      # @api private
      def self.build(operation, x, ksize:, strides:, padding:, data_format:, name:)
        check = Arguments.new(operation)
        window = Window.new(check, data_format)
        options = {
          ksize: window.per_axis(ksize, "ksize"),
          strides: window.per_axis(strides, "strides"),
          padding: window.padding(padding, explicit: operation == :max_pool)
        }
        window.in_nhwc(check.float(x), name) do |images, node_name|
          TF._op(operation, images, **options, name: node_name)
        end
      end

      Inference.define :max_pool, :avg_pool, :max_pool_grad_grad do |op|
        images = op.dims?(0) || Array.new(4)
        window = op.integers(:ksize).drop(1)
        channels = images[3]
        Inference::SlidingWindow.result_dims(images, window, channels, op.options)
      end

      # max_pool_grad(x, grad) sends each window's gradient to the place of its maximum in x.
      # max_pool_grad_grad(x, values) reads `values` at those places. So each is the other's gradient.
      Inference.define(:max_pool_grad) { |op| op.dims(0) }

      Gradients.define :max_pool do |node, grad|
        x = node.inputs[0]
        [op(:max_pool_grad, x, grad, **settings(node))]
      end

      Gradients.define :max_pool_grad do |node, grad|
        x = node.inputs[0]
        [nil, op(:max_pool_grad_grad, x, grad, **settings(node))]
      end

      Gradients.define :max_pool_grad_grad do |node, grad|
        x = node.inputs[0]
        [nil, op(:max_pool_grad, x, grad, **settings(node))]
      end

      # avg_pool_grad(shape(x), grad) spreads each window's gradient evenly over it.
      Inference.define(:avg_pool_grad, type: ->(op) { op.type(1) }) { |op| op.value_as_shape(0) }

      Gradients.define :avg_pool do |node, grad|
        x = node.inputs[0]
        [op(:avg_pool_grad, shape(x), grad, **settings(node))]
      end

      Gradients.define :avg_pool_grad do |node, grad|
        [nil, op(:avg_pool, grad, **settings(node))]
      end
    end
  end
end
