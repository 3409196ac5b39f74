# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # TensorFlow's convolutions, pools, norms and resizing.
    class Call
      {Conv2D: :conv2d, DepthwiseConv2dNative: :depthwise_conv2d}.each do |name, operation|
        define "tensorflow.#{name}" do |x, filter, strides:, padding:, explicit_paddings: [], data_format: "NHWC", dilations: [1, 1, 1, 1]|
          in_format(x, data_format, strides:, dilations:, padding:, explicit_paddings:) do |images, options|
            groups = (operation == :conv2d && images.dims&.last) ? images.dims.last / fixed_dims(filter, "a filter")[2] : 1
            in_groups(images, filter, groups) { |part, taps| op(operation, part, taps, **options) }
          end
        end
      end

      define "tensorflow.Conv2DBackpropInput" do |shape, filter, x, strides:, padding:, explicit_paddings: [], data_format: "NHWC", dilations: [1, 1, 1, 1]|
        sizes = (data_format == "NCHW") ? Value.vector(shape.list.values_at(0, 2, 3, 1), shape.dtype) : shape
        in_format(x, data_format, strides:, dilations:, padding:, explicit_paddings:) do |images, options|
          op(:conv2d_backprop_input, sizes, filter, images, **options)
        end
      end

      {MaxPool: :max_pool, AvgPool: :avg_pool}.each do |name, operation|
        define "tensorflow.#{name}" do |x, ksize:, strides:, padding:, explicit_paddings: [], data_format: "NHWC"|
          in_format(x, data_format, ksize:, strides:, padding:, explicit_paddings:) { |images, options| op(operation, images, **options) }
        end
      end

      define "tensorflow.MaxPoolGrad" do |x, _pooled, grad, ksize:, strides:, padding:, explicit_paddings: [], data_format: "NHWC"|
        in_format(x, choose(:data_format, data_format, "NHWC" => "NHWC"), ksize:, strides:, padding:, explicit_paddings:) do |images, options|
          op(:max_pool_grad, images, grad, **options)
        end
      end

      define("tensorflow.BiasAdd") { |x, bias, data_format: "NHWC"| x + ((data_format == "NCHW") ? bias.along(1, x) : bias) }

      define "tensorflow.FusedBatchNorm", "tensorflow.FusedBatchNormV2", "tensorflow.FusedBatchNormV3" do |x, scale, offset, mean, variance,
        epsilon: 1e-4, data_format: "NHWC", is_training: true, exponential_avg_factor: 1.0, u: nil|
        channels = choose(:data_format, data_format, "NHWC" => -1, "NCHW" => 1)
        images = x.move_axis(channels, 1)
        mean, variance = batch_moments(images.cast(scale.dtype)) if is_training
        batch_norm(images, scale, offset, mean, variance, epsilon).move_axis(1, channels)
      end

      define "tensorflow.SpaceToBatchND" do |x, block_shape, margins|
        blocks = fixed(block_shape, "a block shape")
        grown = padded(x, [[0, 0], *converted(margins.reshape([-1]), :int64).list.each_slice(2), *[[0, 0]] * (x.rank - 1 - blocks.size)])
        batch, *lengths = grown.sizes
        counts, rest = lengths.zip(blocks).first(blocks.size).map { |length, block| length / block }, lengths.drop(blocks.size)
        inner, outer = [2, 1].map { |first| blocks.each_index.map { |axis| first + 2 * axis } }
        split = grown.reshape([batch, *counts.zip(blocks).flatten, *rest])
        split.transpose([*inner, 0, *outer, *2 * blocks.size + 1...split.rank]).reshape([batch * blocks.reduce(1, :*), *counts, *rest])
      end

      define "tensorflow.BatchToSpaceND" do |x, block_shape, crops|
        blocks = fixed(block_shape, "a block shape")
        batch, *lengths = x.sizes
        batch, count = batch / blocks.reduce(1, :*), blocks.size
        split = x.reshape([*blocks, batch, *lengths])
        woven = split.transpose([count, *(0...count).flat_map { |axis| [count + 1 + axis, axis] }, *2 * count + 1...split.rank])
        whole = woven.reshape([batch, *lengths.zip(blocks).map { |length, block| length * (block || 1) }])
        margins = converted(crops.reshape([-1]), :int64).list.each_slice(2)
        margins.with_index(1).reduce(whole) { |rest, ((before, after), axis)| cropped(rest, axis, -before, -after) }
      end

      define "tensorflow.ResizeBilinear" do |x, size, align_corners: false, half_pixel_centers: false|
        mapping = align_corners ? "align_corners" : {true => "half_pixel", false => "asymmetric"}.fetch(half_pixel_centers)
        resize(x.cast(:float32), [1, 2], nil, converted(size, :int64), Resampling.new(mode: "linear", mapping:, rounding: nil))
      end

      define "tensorflow.ResizeNearestNeighbor" do |x, size, align_corners: false, half_pixel_centers: false|
        mapping = align_corners ? "align_corners" : {true => "tf_half_pixel_for_nn", false => "asymmetric"}.fetch(half_pixel_centers)
        resize(x, [1, 2], nil, converted(size, :int64), Resampling.new(mode: "nearest", mapping:, rounding: align_corners ? "round_prefer_ceil" : "floor"))
      end

      # Gives the block NHWC images and the settings in that order, and puts its result back.
      def in_format(x, data_format, padding:, explicit_paddings:, **lists)
        order = choose(:data_format, data_format, "NHWC" => [0, 1, 2, 3], "NCHW" => [0, 2, 3, 1])
        margins = choose(:padding, padding, "SAME" => "SAME", "VALID" => "VALID", "EXPLICIT" => explicit_paddings.each_slice(2).to_a.values_at(*order))
        options = lists.transform_values { |list| list.values_at(*order) }
        raise Unsupported, "a window across the batch or the channels" unless options.values.all? { |list| list.values_at(0, 3) == [1, 1] }

        yield(x.transpose(order), options.merge(padding: margins)).transpose(order.each_index.sort_by { |axis| order[axis] })
      end
    end
  end
end
