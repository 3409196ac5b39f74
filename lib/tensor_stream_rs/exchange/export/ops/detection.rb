# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # The ops of imported object detectors.
      class Detection < Writer
        define :non_max_suppression do |boxes, scores, limit, overlap, least_score|
          thresholds = [overlap, least_score].map { |threshold| threshold && cast(threshold, :float32) }
          inputs = [cast(boxes, :float32), cast(scores, :float32), cast(limit, :int64), *thresholds]
          onnx("NonMaxSuppression", *inputs, type: :int64)
        end

        define :roi_align do |input, corners, owners|
          images, regions = floats(input, corners)
          height, width = options[:bins]
          pooled = onnx("RoiAlign", onnx("Transpose", images, perm: Windows::TO_NCHW), regions, cast(owners, :int64),
            output_height: height, output_width: width,
            sampling_ratio: options[:samples], spatial_scale: options[:scale],
            mode: options[:takes_max] ? "max" : "avg",
            coordinate_transformation_mode: options[:half_pixel] ? "half_pixel" : "output_half_pixel")
          onnx("Transpose", pooled, perm: Windows::TO_NHWC)
        end
      end
    end
  end
end
