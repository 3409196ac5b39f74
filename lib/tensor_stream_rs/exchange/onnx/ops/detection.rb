# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The ops of object detectors.
      class Detection < Importer
        HALF_PIXEL = {"half_pixel" => true, "output_half_pixel" => false}.freeze

        define "NonMaxSuppression" do |boxes, scores, limit = nil, overlap = nil, least_score = nil, center_point_box: 0|
          has_centres = choose(:center_point_box, center_point_box, {0 => false, 1 => true})
          op(:non_max_suppression, has_centres ? corners_of(boxes) : boxes, scores, limit || 0, overlap, least_score)
        end

        # Pixels' centres are whole before opset 16.
        define "RoiAlign" do |x, regions, batch_indices, mode: "avg", output_height: 1, output_width: 1,
          sampling_ratio: 0, spatial_scale: 1.0, coordinate_transformation_mode: nil|

          unless output_height.positive? && output_width.positive? && sampling_ratio >= 0
            raise FormatError, "its output's size or its sampling_ratio is out of range"
          end

          mapping = coordinate_transformation_mode || ((opset < 16) ? "output_half_pixel" : "half_pixel")
          pooled = op(:roi_align, x.transpose([0, 2, 3, 1]), regions, batch_indices,
            bins: [output_height, output_width], samples: sampling_ratio, scale: spatial_scale,
            half_pixel: choose(:coordinate_transformation_mode, mapping, HALF_PIXEL),
            takes_max: choose(:mode, mode, {"avg" => false, "max" => true}))
          pooled.transpose([0, 3, 1, 2])
        end

        private

        # From a centre, a width and a height. A box with a negative side is empty.
        def corners_of(boxes)
          centres = boxes.slice(2, 0, 2)
          half_sides = map(:max, boxes.slice(2, 2), 0) / 2
          concat([centres - half_sides, centres + half_sides], 2)
        end
      end
    end
  end
end
