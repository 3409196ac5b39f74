# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # One way of resizing an axis: where each new element lies among the old ones, and how its neighbours are weighed.
    class Resampling
      include Building

      RADII = {"nearest" => 0, "linear" => 1, "bilinear" => 1, "cubic" => 2}.freeze
      INTEGER_LIMITS = [8, 16, 32, 64].flat_map do |bits|
        [[:"int#{bits}", -2.0**(bits - 1)..2.0**(bits - 1) - 1], [:"uint#{bits}", 0.0..2.0**bits - 1]]
      end.to_h.freeze
      # A blend that should be whole may come out this far below, and must not be truncated to the next integer.
      ROUNDING_ERROR = 1e-4

      # One axis and its new length. The scale is `more / fewer`, so that a whole position is not rounded below itself.
      Step = Struct.new(:axis, :length, :more, :fewer)

      def initialize(mode:, mapping:, rounding:, cubic: -0.75, exclude_outside: false, antialias: false)
        @radius = RADII.fetch(mode) { raise Unsupported, "mode = #{mode.inspect}" }
        @mapping, @rounding, @cubic, @exclude_outside, @antialias = mapping, rounding, cubic, exclude_outside, antialias
      end

      # @param steps [Array<Step>]
      def resize(x, steps)
        return resize_integers(x, steps) unless exact? || x.float?

        steps.reduce(x) { |image, step| along(image, step) }
      end

      private

      # Whether it only copies elements.
      def exact? = @radius.zero?

      # Cubic weights overshoot at an edge, so the result saturates. Each mode rounds as ONNX Runtime does.
      def resize_integers(x, steps)
        limits = INTEGER_LIMITS.fetch(x.dtype) { raise Unsupported, "a blend of the type #{x.dtype}" }
        saturate = ->(image) { image.clamp(limits.begin, limits.end) }

        x.in_floats do |real|
          if @antialias
            # Like Pillow, it goes from the last axis to the first, and rounds after each.
            steps.sort_by(&:axis).reverse.reduce(real) { |image, step| saturate.call(round_half_away(along(image, step))) }
          elsif @radius == 1
            blended = resize(real, steps)
            blended + map(:sign, blended) * ROUNDING_ERROR
          else
            saturate.call(map(:round, resize(real, steps)))
          end
        end
      end

      def round_half_away(x) = map(:sign, x) * map(:floor, map(:abs, x) + 0.5)

      def along(x, step)
        axis = step.axis
        length = x.size(axis)
        real = (x.dtype == :float64 && !exact?) ? :float64 : :float32
        more = step.more.cast(real)
        fewer = step.fewer.cast(real)
        places = places(range(0, step.length).cast(real), length.cast(real), step.length.cast(real), more, fewer)
        return x.take(axis, nearest(places, shrinks: more < fewer).cast(:int64).clamp(0, length - 1)) if exact?

        @antialias ? blend_all(x, axis, places, map(:min, more / fewer, 1)) : blend_neighbours(x, axis, places)
      end

      def places(new, length, count, more, fewer)
        centred = -> { unscaled(new + 0.5, more, fewer) - 0.5 }
        case @mapping
        when "half_pixel" then centred.call
        when "pytorch_half_pixel" then where(count > 1, centred.call, 0)
        when "half_pixel_symmetric" then centred.call + (length - unscaled(count, more, fewer)) / 2
        when "tf_half_pixel_for_nn" then centred.call + 0.5
        when "asymmetric" then unscaled(new, more, fewer)
        when "align_corners" then new * (length - 1) / map(:max, count - 1, 1)
        else raise Unsupported, "coordinate_transformation_mode = #{@mapping.inspect}"
        end
      end

      def unscaled(position, more, fewer)
        place = position * fewer / more
        exact? ? place.rounded_to_float32 : place
      end

      def nearest(places, shrinks:)
        case @rounding
        when :opset10 then where(shrinks, map(:ceil, places), map(:floor, places))
        when "floor" then map(:floor, places)
        when "ceil" then map(:ceil, places)
        when "round_prefer_floor" then map(:ceil, places - 0.5)
        when "round_prefer_ceil" then map(:floor, places + 0.5)
        else raise Unsupported, "nearest_mode = #{@rounding.inspect}"
        end
      end

      def blend_neighbours(x, axis, places)
        length = x.size(axis)
        taps = (1 - @radius..@radius).map { |offset| map(:floor, places) + offset }
        weights = taps.map { |tap| weight(places - tap, tap.cast(:int64), length) }
        weights = weights.reduce(:+).then { |total| weights.map { |share| share / total } } if @exclude_outside
        taps.zip(weights).map { |tap, share| x.take(axis, tap.cast(:int64).clamp(0, length - 1)) * share.along(axis, x) }.reduce(:+)
      end

      # Shrinking widens the filter by an amount that may depend on data, so all the weights make one matrix.
      def blend_all(x, axis, places, narrowing)
        length = x.size(axis)
        reach = map(:ceil, narrowing.inverse * @radius).cast(:int64)
        taps = range(-reach, length + reach)
        weights = weight((taps.cast(x.dtype).unsqueeze([1]) - places) * narrowing, taps.unsqueeze([1]), length)
        matrix = op(:gather_grad, weights / weights.reduce(:sum, [0]), taps.clamp(0, length - 1), [length, places.size(0)], axis: 0)
        op(:mat_mul, x.move_axis(axis, -1).unsqueeze([-2]), matrix).squeeze([-2]).move_axis(-1, axis)
      end

      def weight(offset, tap, length)
        distance, a = map(:abs, offset), @cubic
        share = if @radius == 1
          distance.complement
        else
          main_lobe = (distance * (a + 2) - (a + 3)) * distance * distance + 1
          where(distance <= 1, main_lobe, (((distance - 5) * distance + 8) * distance - 4) * a)
        end
        near = distance < @radius
        where(@exclude_outside ? near & (tap >= 0) & (tap < length) : near, share, 0)
      end
    end
  end
end
