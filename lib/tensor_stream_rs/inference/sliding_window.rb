# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # The static shape of a convolution or a pool, which slides a window over the height and width of NHWC images.
    module SlidingWindow
      HEIGHT_AXIS = 1
      WIDTH_AXIS = 2

      class << self
        # @param images [Array] the input's dims
        # @param window [Array] dims that start with the window's height and width
        # @param channels [Integer, nil] the result's
        # @param options [Hash] the node's
        def result_dims(images, window, channels, options)
          throw :unknown unless images.size == 4

          batch = images[0]
          return [batch, nil, nil, channels] if options[:ceil_mode]

          height = result_length(images[HEIGHT_AXIS], window[0], HEIGHT_AXIS, options)
          width = result_length(images[WIDTH_AXIS], window[1], WIDTH_AXIS, options)
          [batch, height, width, channels]
        end

        private

        # How many places the window takes along one axis.
        def result_length(length, window_length, axis, options)
          stride = step_along(axis, options[:strides])
          dilation = options[:dilations] ? step_along(axis, options[:dilations]) : 1
          padding = options[:padding]
          padding = padding[axis] if padding.is_a?(Array)
          return unless length
          return (length + stride - 1) / stride if %w[SAME SAME_LOWER].include?(padding)
          return unless window_length
          return unless padding == "VALID" || padding.is_a?(Array)

          padded_length = padding.is_a?(Array) ? length + padding.sum : length
          dilated_window = (window_length - 1) * dilation + 1
          (padded_length - dilated_window) / stride + 1 if padded_length >= dilated_window
        end

        def step_along(axis, steps)
          step = steps[axis] if steps.is_a?(Array)
          throw :unknown unless step.is_a?(Integer) && step.positive?

          step
        end
      end
    end
  end
end
