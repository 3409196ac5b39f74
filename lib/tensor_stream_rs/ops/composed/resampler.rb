# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Resizes one axis of images as TensorFlow 1 does.
    #
    # Each new pixel has a source position among the old ones. Nearest neighbour copies the old pixel there. Bilinear
    # and bicubic interpolation add up the two or four old pixels around it, called taps, each times a weight.
    # @api private
    class Resampler
      # TensorFlow looks its cubic weights up in a table with this many steps between two pixels.
      CUBIC_STEPS = 1024

      # The source positions, as integer tensors. In floats, a whole position could be rounded to just below itself.
      Fraction = Struct.new(:numerator, :denominator)

      # For each new pixel, the index of one old pixel, and its weight.
      Tap = Struct.new(:indices, :weights)

      # @param method [Symbol] :nearest, :bilinear, :bicubic or :area
      def initialize(method, align_corners:, half_pixel_centers: false)
        if align_corners && (half_pixel_centers || method == :area)
          raise TensorStream::ValueError, "align_corners goes with neither half_pixel_centers nor the area method"
        end

        @method = method
        @align_corners = align_corners
        @half_pixel_centers = half_pixel_centers
      end

      # @param axis [Integer] counted from the end
      def resize(images, axis, new_length)
        old_length = TF._op(:shape, images)[axis]
        return average_areas(Pixels.floats(images), axis, old_length, new_length) if @method == :area

        sources = source_positions(old_length, new_length)
        return gather_clamped(images, axis, nearest_indices(sources), old_length) if @method == :nearest

        interpolate(images, axis, sources, old_length)
      end

      private

      def source_positions(old_length, new_length)
        pixels = TF.cast(TF.range(new_length), :int64)
        old_count = TF.cast(old_length, :int64)
        new_count = TF.cast(new_length, :int64)
        if @align_corners
          # pixel * (old - 1) / (new - 1)
          Fraction.new(pixels * (old_count - 1), TF.maximum(new_count - 1, 1))
        elsif @half_pixel_centers
          # (pixel + 0.5) * old / new - 0.5
          Fraction.new((pixels * 2 + 1) * old_count - new_count, new_count * 2)
        else
          Fraction.new(pixels * old_count, new_count)
        end
      end

      # TensorFlow rounds down by default, and to the nearest pixel with either option.
      def nearest_indices(sources)
        return sources.numerator / sources.denominator unless @align_corners || @half_pixel_centers

        (sources.numerator * 2 + sources.denominator) / (sources.denominator * 2)
      end

      # An index outside the image reads the pixel at its edge.
      def gather_clamped(images, axis, indices, length)
        clamped = TF._op(:max, TF._op(:min, indices, length - 1), 0)
        TF.gather(images, clamped, axis:)
      end

      def interpolate(images, axis, sources, old_length)
        float_type = Pixels.float_type(images.data_type)
        floor = sources.numerator / sources.denominator
        remainder = TF.cast(sources.numerator % sources.denominator, float_type)
        offset = remainder / TF.cast(sources.denominator, float_type)
        taps = (@method == :bilinear) ? linear_taps(floor, offset) : cubic_taps(floor, offset, old_length)

        later_axes = Array.new(-axis - 1, 1)
        terms = taps.map do |tap|
          pixels = Pixels.floats(gather_clamped(images, axis, tap.indices, old_length))
          pixels * TF.reshape(tap.weights, [-1, *later_axes])
        end
        terms.reduce(:+)
      end

      # A source position is `floor + offset`, with an offset from 0 up to 1.
      def linear_taps(floor, offset)
        [Tap.new(floor, -offset + 1), Tap.new(floor + 1, offset)]
      end

      def cubic_taps(floor, offset, length)
        table_offset = TF.round(offset * CUBIC_STEPS) / CUBIC_STEPS
        indices = (-1..2).map { |step| floor + step }
        taps = (-1..2).each_with_index.map do |step, position|
          distance = TF.abs(table_offset - step)
          Tap.new(indices[position], cubic_weight(distance, near: step.between?(0, 1)))
        end
        @half_pixel_centers ? drop_outside(taps, length, table_offset.data_type) : taps
      end

      # A near tap is within one pixel, and the others within two.
      def cubic_weight(distance, near:)
        coefficient = @half_pixel_centers ? -0.5 : -0.75
        near ? CubicKernel.near(distance, coefficient) : CubicKernel.far(distance, coefficient)
      end

      # Gives the taps outside the image no weight, and scales the others to add up to 1.
      def drop_outside(taps, length, float_type)
        weights = taps.map do |tap|
          inside = (tap.indices >= 0) & (tap.indices < length)
          tap.weights * TF.cast(inside, float_type)
        end
        total = TF.add_n(weights)
        taps.each_with_index.map { |tap, position| Tap.new(tap.indices, weights[position] / total) }
      end

      # One product with a [new, old] matrix, which holds the share of each new pixel that each old one covers.
      def average_areas(images, axis, old_length, new_length)
        overlaps = pixel_overlaps(old_length, new_length)
        shape = TF._op(:shape, images)
        inner_size = TF.reduce_prod(shape[(axis + 1)..], 0)
        matrices = TF.reshape(images, [-1, old_length, inner_size])
        weights = TF.cast(overlaps, images.data_type) / TF.cast(old_length, images.data_type)
        resized = TF.matmul(weights, matrices)
        TF.reshape(resized, resized_shape(shape, images.shape.ndims, axis, new_length))
      end

      # On an axis of old * new units, a new pixel is `old_length` wide and an old one `new_length`, so all is whole.
      def pixel_overlaps(old_length, new_length)
        new_starts = TF.expand_dims(TF.range(new_length), 1) * old_length
        old_starts = TF.range(old_length) * new_length
        overlap_ends = TF.minimum(new_starts + old_length, old_starts + new_length)
        overlap_starts = TF.maximum(new_starts, old_starts)
        TF.maximum(overlap_ends - overlap_starts, 0)
      end

      def resized_shape(shape, rank, axis, new_length)
        return TF.concat([shape[...axis], [new_length], shape[(axis + 1)..]], 0) unless rank

        (-rank..-1).map { |other_axis| (other_axis == axis) ? new_length : shape[other_axis] }
      end
    end
  end
end
