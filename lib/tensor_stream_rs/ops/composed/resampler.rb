# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Resizes one axis of images as TensorFlow 1 does.
    # @api private
    class Resampler
      # TensorFlow looks its cubic weights up in a table of this many.
      CUBIC_STEPS = 1024

      def initialize(method, align_corners, half_pixel_centers)
        if align_corners && (half_pixel_centers || method == :area)
          raise TensorStream::ValueError, "align_corners goes with neither half_pixel_centers nor the area method"
        end

        @method, @align_corners, @half_pixel_centers = method, align_corners, half_pixel_centers
      end

      # @param axis [Integer] counted from the end
      def along(images, axis, count)
        length = TF._op(:shape, images)[axis]
        return average(Pixels.floats(images), axis, length, count) if @method == :area

        places, unit = places(TF.cast(TF.range(count), :int64), TF.cast(length, :int64), TF.cast(count, :int64))
        take = ->(positions) { TF.gather(images, TF._op(:max, TF._op(:min, positions, length - 1), 0), axis:) }
        return take.call((@align_corners || @half_pixel_centers) ? (places * 2 + unit) / (unit * 2) : places / unit) if @method == :nearest

        real = (images.data_type == :float64) ? :float64 : :float32
        taps(places / unit, TF.cast(places % unit, real) / TF.cast(unit, real), length).map do |positions, weights|
          Pixels.floats(take.call(positions)) * TF.reshape(weights, [-1, *[1] * (-1 - axis)])
        end.reduce(:+)
      end

      private

      # Where each new pixel lies among the old ones, as a fraction, so that a whole position is not rounded below itself.
      def places(pixels, length, count)
        return [pixels * (length - 1), TF.maximum(count - 1, 1)] if @align_corners

        @half_pixel_centers ? [(pixels * 2 + 1) * length - count, count * 2] : [pixels * length, count]
      end

      def taps(before, offset, length)
        return [[before, -offset + 1], [before + 1, offset]] if @method == :bilinear

        offset = TF.round(offset * CUBIC_STEPS) / CUBIC_STEPS
        positions = (-1..2).map { |step| before + step }
        weights = (-1..2).map { |step| cubic(TF.abs(offset - step), step.between?(0, 1)) }
        return positions.zip(weights) unless @half_pixel_centers

        inside = positions.each_with_index.map { |at, tap| weights[tap] * TF.cast((at >= 0) & (at < length), offset.data_type) }
        total = TF.add_n(inside)
        positions.zip(inside.map { |weight| weight / total })
      end

      def cubic(distance, near)
        a = @half_pixel_centers ? -0.5 : -0.75
        near ? CubicKernel.near(distance, a) : CubicKernel.far(distance, a)
      end

      def average(images, axis, length, count)
        starts, old = TF.expand_dims(TF.range(count), 1) * length, TF.range(length) * count
        overlaps = TF.maximum(TF.minimum(starts + length, old + count) - TF.maximum(starts, old), 0)
        shape = TF._op(:shape, images)
        rows = TF.reshape(images, [-1, length, TF.reduce_prod(shape[axis + 1..], 0)])
        weights = TF.cast(overlaps, images.data_type) / TF.cast(length, images.data_type)
        resized = TF.matmul(weights, rows)
        rank = images.shape.ndims or return TF.reshape(resized, TF.concat([shape[...axis], [count], shape[axis + 1..]], 0))

        TF.reshape(resized, (-rank..-1).map { |at| (at == axis) ? count : shape[at] })
      end
    end
  end
end
