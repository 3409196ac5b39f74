# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # One way of resizing: where each new element lies among the old ones, and how its neighbours are weighed.
      # The settings have the names and the values of ONNX's Resize. It gathers along one axis after another.
      class Resampling
        include Building

        # How many neighbours on each side a mode blends.
        RADII = {"nearest" => 0, "linear" => 1, "bilinear" => 1, "cubic" => 2}.freeze
        INTEGER_LIMITS = {
          int8: -2.0**7..2.0**7 - 1, int16: -2.0**15..2.0**15 - 1, int32: -2.0**31..2.0**31 - 1,
          uint8: 0.0..2.0**8 - 1, uint16: 0.0..2.0**16 - 1, uint32: 0.0..2.0**32 - 1,
          int64: -2.0**63..2.0**63, uint64: 0.0..2.0**64
        }.freeze
        # A blend that should be whole may come out this far below, and must not be truncated to the next integer.
        ROUNDING_ERROR = 1e-4

        # One axis and its new length. The scale is kept as a fraction, so that a whole position is not rounded below
        # itself.
        Step = Struct.new(:axis, :length, :numerator, :denominator)

        # @param mapping [String] ONNX's `coordinate_transformation_mode`
        # @param rounding [String, Symbol, nil] its `nearest_mode`, or `:opset10`
        def initialize(mode:, mapping:, rounding: nil, cubic_coefficient: -0.75,
          exclude_outside: false, antialias: false)
          @radius = RADII.fetch(mode) { raise Unsupported, "mode = #{mode.inspect}" }
          @mapping = mapping
          @rounding = rounding
          @cubic_coefficient = cubic_coefficient
          @exclude_outside = exclude_outside
          @antialias = antialias
        end

        # @param scales [Value] a factor for each of `axes`
        def by_scales(x, axes, scales)
          steps = by_axis(axes, scales).map do |axis, scale|
            length = (x.size(axis).cast(:float32) * scale).rounded_to_float32.cast(:int64)
            Step.new(x.axis(axis), length, scale, Value.from(1))
          end
          resize(x, steps)
        end

        # @param sizes [Value] a new length for each of `axes`
        def to_sizes(x, axes, sizes)
          steps = by_axis(axes, sizes).map { |axis, size| Step.new(x.axis(axis), size, size, x.size(axis)) }
          resize(x, steps)
        end

        # Scales all of `axes` alike.
        # @param extreme [Symbol] `:min` to fit inside `sizes`, or `:max` to cover them
        def keeping_aspect_ratio(x, axes, sizes, extreme)
          scales = by_axis(axes, sizes).map { |axis, size| size.cast(:float64) / x.size(axis).cast(:float64) }
          scale = scales.reduce { |a, b| map(extreme, a, b) }
          steps = axes.map do |axis|
            length = (x.size(axis).cast(:float64) * scale + 0.5).cast(:int64)
            Step.new(x.axis(axis), length, scale, Value.from(1))
          end
          resize(x, steps)
        end

        private

        # Pairs each axis with its element of `vector`.
        def by_axis(axes, vector)
          elements = vector.items || op(:ensure_shape, vector, [axes.size]).list
          axes.each_with_index.map { |axis, position| [axis, elements.fetch(position)] }
        end

        def nearest? = @radius.zero?

        def resize(x, steps)
          steps = steps.reject { |step| unchanged?(step) }
          return resize_integers(x, steps) unless nearest? || x.float?

          steps.reduce(x) { |image, step| resize_axis(image, step) }
        end

        def unchanged?(step)
          return true if step.numerator.equal?(step.denominator)

          !step.numerator.constant.nil? && step.numerator.known == step.denominator.known
        end

        # Cubic weights overshoot at an edge, so the result saturates. Each mode rounds as ONNX Runtime does.
        def resize_integers(x, steps)
          limits = INTEGER_LIMITS.fetch(x.dtype) { raise Unsupported, "a blend of the type #{x.dtype}" }
          x.in_floats do |real|
            next antialiased_integers(real, steps, limits) if @antialias

            blended = resize(real, steps)
            next blended + map(:sign, blended) * ROUNDING_ERROR if @radius == 1

            map(:round, blended).clamp(limits.begin, limits.end)
          end
        end

        # Like Pillow, it goes from the last axis to the first, and rounds halves away from zero after each.
        def antialiased_integers(real, steps, limits)
          steps.sort_by(&:axis).reverse.reduce(real) do |image, step|
            blended = resize_axis(image, step)
            rounded = map(:sign, blended) * map(:floor, map(:abs, blended) + 0.5)
            rounded.clamp(limits.begin, limits.end)
          end
        end

        def resize_axis(x, step)
          axis = step.axis
          float_type = (x.dtype == :float64 && !nearest?) ? :float64 : :float32
          real_step = Step.new(axis, step.length, step.numerator.cast(float_type), step.denominator.cast(float_type))
          places = source_places(real_step, x.size(axis).cast(float_type))
          return take_nearest(x, real_step, places) if nearest?
          return blend_neighbours(x, axis, places) unless @antialias

          blend_all(x, axis, places, map(:min, real_step.numerator / real_step.denominator, 1))
        end

        # Where each new element lies, in the old axis's coordinates.
        def source_places(step, old_length)
          positions = range(0, step.length).cast(old_length.dtype)
          new_length = step.length.cast(old_length.dtype)
          case @mapping
          when "asymmetric" then unscaled(positions, step)
          when "align_corners" then positions * (old_length - 1) / map(:max, new_length - 1, 1)
          when "half_pixel" then half_pixel(positions, step)
          when "pytorch_half_pixel" then where(new_length > 1, half_pixel(positions, step), 0)
          when "half_pixel_symmetric" then half_pixel(positions, step) + (old_length - unscaled(new_length, step)) / 2
          when "tf_half_pixel_for_nn" then half_pixel(positions, step) + 0.5
          else raise Unsupported, "coordinate_transformation_mode = #{@mapping.inspect}"
          end
        end

        def half_pixel(positions, step) = unscaled(positions + 0.5, step) - 0.5

        # Which element is the nearest depends on float32's rounding.
        def unscaled(position, step)
          place = position * step.denominator / step.numerator
          nearest? ? place.rounded_to_float32 : place
        end

        def take_nearest(x, step, places)
          positions = case @rounding
          when :opset10 then where(step.numerator < step.denominator, map(:ceil, places), map(:floor, places))
          when "floor" then map(:floor, places)
          when "ceil" then map(:ceil, places)
          when "round_prefer_floor" then map(:ceil, places - 0.5)
          when "round_prefer_ceil" then map(:floor, places + 0.5)
          else raise Unsupported, "nearest_mode = #{@rounding.inspect}"
          end
          take_clamped(x, step.axis, positions)
        end

        # A position beyond an edge repeats the edge.
        def take_clamped(x, axis, positions)
          x.take(axis, positions.cast(:int64).clamp(0, x.size(axis) - 1))
        end

        def blend_neighbours(x, axis, places)
          before = map(:floor, places)
          taps = (1 - @radius..@radius).map { |offset| before + offset }
          weights = taps.map { |tap| weight(places - tap, tap.cast(:int64), x.size(axis)) }
          if @exclude_outside
            total = weights.reduce(:+)
            weights = weights.map { |share| share / total }
          end
          terms = taps.each_with_index.map { |tap, at| take_clamped(x, axis, tap) * weights.fetch(at).along(axis, x) }
          terms.reduce(:+)
        end

        # Shrinking widens the filter by an amount that may depend on data, so all the weights make one matrix.
        # @param scale [Value] at most 1
        def blend_all(x, axis, places, scale)
          length = x.size(axis)
          reach = map(:ceil, scale.reciprocal * @radius).cast(:int64)
          taps = range(-reach, length + reach)
          offsets = (taps.cast(x.dtype).unsqueeze([1]) - places) * scale
          weights = weight(offsets, taps.unsqueeze([1]), length)
          # The taps beyond an edge add their weights to the edge's row.
          normalized = weights / weights.reduce(:sum, [0])
          matrix = op(:gather_grad, normalized, taps.clamp(0, length - 1), [length, places.size(0)], axis: 0)

          rows = x.move_axis(axis, -1).unsqueeze([-2])
          op(:mat_mul, rows, matrix).squeeze([-2]).move_axis(-1, axis)
        end

        # The weight of the element `tap`, which lies `offset` away from the new one.
        def weight(offset, tap, length)
          distance = map(:abs, offset)
          share = (@radius == 1) ? distance.one_minus : cubic(distance)
          counts = distance < @radius
          counts = counts & (tap >= 0) & (tap < length) if @exclude_outside
          where(counts, share, 0)
        end

        def cubic(distance)
          near = Ops::CubicKernel.near(distance, @cubic_coefficient)
          far = Ops::CubicKernel.far(distance, @cubic_coefficient)
          where(distance <= 1, near, far)
        end
      end
    end
  end
end
