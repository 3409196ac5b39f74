# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of the ops that only imported object detectors build.
    # @api private
    module Detection
      # Inputs: boxes, their scores, the most boxes for a class, and optionally the thresholds of overlap and of score.
      # Each row of the result is [image, class, box].
      Inference.define(:non_max_suppression, type: :int64) { [nil, 3] }
      Gradients.non_differentiable :non_max_suppression

      # Inputs: NHWC images, regions, and the position of each region's image.
      Inference.define :roi_align do |op|
        [op.dims?(1)&.first, *op.options[:bins], op.dims?(0)&.last]
      end
      Gradients.unsupported :roi_align
    end
  end
end
