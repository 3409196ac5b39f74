# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Resize and Upsample. {Shared::Resampling} does the work.
      class Resizing < Importer
        # Which of the axes' scales all of them get.
        ASPECT_RATIO_POLICIES = {"stretch" => nil, "not_larger" => :min, "not_smaller" => :max}.freeze

        define "Upsample" do |x, given_scales = nil, mode: "nearest", scales: nil|
          resampling = Shared::Resampling.new(mode:, mapping: "asymmetric", rounding: "floor")
          resampling.by_scales(x, all_axes(x), given_scales || Value.from(scales))
        end

        # `roi` and `extrapolation_value` concern only the mode "tf_crop_and_resize", which is not supported.
        define "Resize" do |x, roi = nil, scales = nil, sizes = nil,
          mode: "nearest", coordinate_transformation_mode: "half_pixel", nearest_mode: "round_prefer_floor",
          cubic_coeff_a: -0.75, exclude_outside: 0, extrapolation_value: 0.0, antialias: 0, axes: nil,
          keep_aspect_ratio_policy: "stretch"|

          # In opset 10 the second input is the scales.
          next resize_of_opset10(x, roi, mode) if opset < 11

          resampling = Shared::Resampling.new(
            mode:, mapping: coordinate_transformation_mode, rounding: nearest_mode, cubic_coefficient: cubic_coeff_a,
            exclude_outside: exclude_outside == 1, antialias: antialias == 1
          )
          axes ||= all_axes(x)
          next resampling.by_scales(x, axes, scales) if sizes.nil? || sizes.dims == [0]

          extreme = choose(:keep_aspect_ratio_policy, keep_aspect_ratio_policy, ASPECT_RATIO_POLICIES)
          extreme ? resampling.keeping_aspect_ratio(x, axes, sizes, extreme) : resampling.to_sizes(x, axes, sizes)
        end

        private

        def all_axes(x) = (0...x.rank).to_a

        def resize_of_opset10(x, scales, mode)
          Shared::Resampling.new(mode:, mapping: "asymmetric", rounding: :opset10).by_scales(x, all_axes(x), scales)
        end
      end
    end
  end
end
