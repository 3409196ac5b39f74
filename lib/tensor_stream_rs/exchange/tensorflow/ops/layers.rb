# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module TensorFlow
      # Convolutions, pools, norms and resizing.
      class Layers < Importer
        include Shared::Statistics
        include Shared::Windows

        # For each data format, the order that makes it NHWC.
        NHWC_ORDERS = {"NHWC" => [0, 1, 2, 3], "NCHW" => [0, 2, 3, 1]}.freeze

        define "tensorflow.Conv2D" do |x, filter, strides:, padding:,
          explicit_paddings: [], data_format: "NHWC", dilations: [1, 1, 1, 1]|

          in_nhwc(x, data_format, padding, explicit_paddings, strides:, dilations:) do |images, options|
            # A filter with fewer inputs than the images have channels makes a grouped convolution.
            channels = images.dims&.last
            groups = channels ? channels / known_shape(filter, "a filter").fetch(2) : 1
            in_groups(images, filter, groups) { |part, taps| op(:conv2d, part, taps, **options) }
          end
        end

        define "tensorflow.DepthwiseConv2dNative" do |x, filter, strides:, padding:,
          explicit_paddings: [], data_format: "NHWC", dilations: [1, 1, 1, 1]|

          in_nhwc(x, data_format, padding, explicit_paddings, strides:, dilations:) do |images, options|
            op(:depthwise_conv2d, images, filter, **options)
          end
        end

        define "tensorflow.Conv2DBackpropInput" do |shape, filter, x, strides:, padding:,
          explicit_paddings: [], data_format: "NHWC", dilations: [1, 1, 1, 1]|

          in_nhwc(x, data_format, padding, explicit_paddings, strides:, dilations:) do |images, options|
            op(:conv2d_backprop_input, input_shape(shape, images, filter, data_format), filter, images, **options)
          end
        end

        {MaxPool: :max_pool, AvgPool: :avg_pool}.each do |name, operation|
          define "tensorflow.#{name}" do |x, ksize:, strides:, padding:, explicit_paddings: [], data_format: "NHWC"|
            in_nhwc(x, data_format, padding, explicit_paddings, ksize:, strides:) do |images, options|
              op(operation, images, **options)
            end
          end
        end

        define "tensorflow.MaxPoolGrad" do |x, _pooled, gradient, ksize:, strides:, padding:,
          explicit_paddings: [], data_format: "NHWC"|

          raise Unsupported, "data_format = #{data_format.inspect}" unless data_format == "NHWC"

          in_nhwc(x, data_format, padding, explicit_paddings, ksize:, strides:) do |images, options|
            op(:max_pool_grad, images, gradient, **options)
          end
        end

        define "tensorflow.BiasAdd" do |x, bias, data_format: "NHWC"|
          bias = bias.along(1, x) if data_format == "NCHW"
          x + bias
        end

        # `U` is the statistics' type, and `exponential_avg_factor` concerns only outputs that are not supported.
        %w[FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3].each do |name|
          define "tensorflow.#{name}" do |x, scale, offset, mean, variance,
            epsilon: 1e-4, data_format: "NHWC", is_training: true, exponential_avg_factor: 1.0, u: nil|

            channel_axis = choose(:data_format, data_format, {"NHWC" => -1, "NCHW" => 1})
            images = x.move_axis(channel_axis, 1)
            moments = is_training ? channel_moments(images.cast(scale.dtype)) : Moments.new(mean, variance)
            normalized = onnx("BatchNormalization", images, scale, offset, moments.mean, moments.variance, epsilon:)
            normalized.move_axis(1, channel_axis)
          end
        end

        # The batch norm of graphs from before TensorFlow 1.0, such as Inception's.
        define "tensorflow.BatchNormWithGlobalNormalization" do |x, mean, variance, offset, scale,
          variance_epsilon:, scale_after_normalization:|

          factor = map(:sqrt, variance + variance_epsilon).reciprocal
          factor *= scale if scale_after_normalization
          (x - mean) * factor + offset
        end

        # ONNX's `alpha` multiplies the window's mean, and TensorFlow's its sum.
        define "tensorflow.LRN" do |x, depth_radius: 5, bias: 1.0, alpha: 1.0, beta: 0.5|
          size = 2 * depth_radius + 1
          onnx("LRN", x.transpose([0, 3, 1, 2]), size:, alpha: alpha * size, beta:, bias:).transpose([0, 2, 3, 1])
        end

        define "tensorflow.ResizeBilinear" do |x, size, align_corners: false, half_pixel_centers: false|
          mapping = half_pixel_centers ? "half_pixel" : "asymmetric"
          mapping = "align_corners" if align_corners
          Shared::Resampling.new(mode: "linear", mapping:).to_sizes(x.cast(:float32), [1, 2], size.convert(:int64))
        end

        define "tensorflow.ResizeNearestNeighbor" do |x, size, align_corners: false, half_pixel_centers: false|
          mapping = half_pixel_centers ? "tf_half_pixel_for_nn" : "asymmetric"
          mapping = "align_corners" if align_corners
          rounding = align_corners ? "round_prefer_ceil" : "floor"
          Shared::Resampling.new(mode: "nearest", mapping:, rounding:).to_sizes(x, [1, 2], size.convert(:int64))
        end

        private

        # The NHWC shape of a convolution's input, from all four of its lengths, or from its height and its width.
        def input_shape(given, images, filter, data_format)
          if given.dims == [2]
            Value.vector([images.size(0), *given.convert(:int64).list, filter.size(2)])
          elsif data_format == "NCHW"
            Value.vector(given.list.values_at(*NHWC_ORDERS.fetch("NCHW")), given.dtype)
          else
            given
          end
        end

        # Gives the block NHWC images and the engine's options, and puts its result back in `data_format`.
        # @param lists [Hash] attributes with an entry for each axis, such as the strides
        def in_nhwc(x, data_format, padding, explicit_paddings, **lists)
          order = choose(:data_format, data_format, NHWC_ORDERS)
          explicit = explicit_paddings.each_slice(2).to_a.values_at(*order)
          margins = choose(:padding, padding, {"SAME" => "SAME", "VALID" => "VALID", "EXPLICIT" => explicit})
          options = lists.transform_values { |list| list.values_at(*order) }
          unless options.values.all? { |list| list.values_at(0, 3) == [1, 1] }
            raise Unsupported, "a window across the batch or the channels"
          end

          result = yield(x.transpose(order), options.merge(padding: margins))
          result.transpose(Layout.new(order).inverse)
        end
      end
    end
  end
end
