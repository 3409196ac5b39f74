# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's Resize and Upsample, as gathers along one axis after another.
    class Call
      define "Upsample" do |x, given = nil, mode: "nearest", scales: nil|
        resize(x, (0...x.rank).to_a, given || Value.from(scales), nil, Resampling.new(mode:, mapping: "asymmetric", rounding: "floor"))
      end

      define "Resize" do |x, roi = nil, scales = nil, sizes = nil, mode: "nearest", coordinate_transformation_mode: "half_pixel",
        nearest_mode: "round_prefer_floor", cubic_coeff_a: -0.75, exclude_outside: 0, extrapolation_value: 0.0, antialias: 0, axes: nil,
        keep_aspect_ratio_policy: "stretch"|
        # Opset 10 has no region of interest.
        next resize(x, (0...x.rank).to_a, roi, nil, Resampling.new(mode:, mapping: "asymmetric", rounding: :opset10)) if opset < 11

        method = Resampling.new(mode:, mapping: coordinate_transformation_mode, rounding: nearest_mode, cubic: cubic_coeff_a,
          exclude_outside: exclude_outside == 1, antialias: antialias == 1)
        resize(x, axes || (0...x.rank).to_a, scales, (sizes unless sizes&.dims == [0]), method, keep_aspect_ratio_policy)
      end

      def resize(x, axes, scales, sizes, method, policy = "stretch")
        given = op(:ensure_shape, sizes || scales, [axes.size]).then { |checked| (sizes || scales).items || checked.list }
        lengths = axes.map { |axis| x.size(axis) }
        targets = sizes ? sized(lengths, given, policy) : lengths.zip(given).map { |length, scale| [scaled_length(length, scale), scale, 1] }
        steps = axes.each_with_index.filter_map do |axis, at|
          count, more, fewer = targets[at]
          fewer = Value.from(fewer)
          unchanged = more.equal?(fewer) || (more.constant && more.known == fewer.known)
          Resampling::Step.new(x.axis(axis), count, more, fewer) unless unchanged
        end
        method.resize(x, steps)
      end

      def scaled_length(length, scale) = (length.cast(:float32) * scale).rounded_to_float32.cast(:int64)

      # For each axis, its new length, and the two terms of its scale.
      def sized(lengths, sizes, policy)
        extreme = choose(:keep_aspect_ratio_policy, policy, "stretch" => nil, "not_larger" => :min, "not_smaller" => :max)
        return sizes.zip(sizes, lengths) unless extreme

        scale = sizes.each_with_index.map { |size, at| size.cast(:float64) / lengths[at].cast(:float64) }.reduce { |a, b| map(extreme, a, b) }
        lengths.map { |length| [(length.cast(:float64) * scale + 0.5).cast(:int64), scale, 1] }
      end
    end
  end
end
