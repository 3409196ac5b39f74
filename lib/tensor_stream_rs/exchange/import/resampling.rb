# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # One way of resizing an axis: where each new element lies among the old ones, and how its neighbours are weighed.
    class Resampling
      include Building

      RADII = {"nearest" => 0, "linear" => 1, "bilinear" => 1, "cubic" => 2}.freeze

      def initialize(mode:, mapping:, rounding:, cubic: -0.75, exclude_outside: false, antialias: false)
        @radius = RADII.fetch(mode) { raise Unsupported, "mode = #{mode.inspect}" }
        @mapping, @rounding, @cubic, @exclude_outside, @antialias = mapping, rounding, cubic, exclude_outside, antialias
      end

      # Whether it only copies elements.
      def exact? = @radius.zero?

      # @param ratio [Array(Value, Value)] the scale as a fraction, so that a whole position is not rounded below itself
      def along(x, axis, count, ratio)
        length, real = x.size(axis), (x.dtype == :float64) ? :float64 : :float32
        more, fewer = ratio[0].cast(real), ratio[1].cast(real)
        places = places(range(0, count).cast(real), length.cast(real), count.cast(real), more, fewer)
        return x.take(axis, nearest(places).cast(:int64).clamp(0, length - 1)) if exact?

        @antialias ? blend_all(x, axis, places, map(:min, more / fewer, 1)) : blend_neighbours(x, axis, places)
      end

      private

      def places(new, length, count, more, fewer)
        centred = -> { (new + 0.5) * fewer / more - 0.5 }
        case @mapping
        when "half_pixel" then centred.call
        when "pytorch_half_pixel" then where(count > 1, centred.call, 0)
        when "half_pixel_symmetric" then centred.call + (length - count * fewer / more) / 2
        when "tf_half_pixel_for_nn" then centred.call + 0.5
        when "asymmetric" then new * fewer / more
        when "align_corners" then new * (length - 1) / map(:max, count - 1, 1)
        else raise Unsupported, "coordinate_transformation_mode = #{@mapping.inspect}"
        end
      end

      def nearest(places)
        case @rounding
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
