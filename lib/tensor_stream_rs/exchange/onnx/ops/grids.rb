# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Sampling at the points of a grid. A point's coordinates run from -1 to 1, and its first is along the last axis.
      class Grids < Importer
        # How many pixels on each side of a point a mode blends. The modes were renamed in opset 20.
        RADII = {"nearest" => 0, "linear" => 1, "bilinear" => 1, "cubic" => 2, "bicubic" => 2}.freeze
        CUBIC_COEFFICIENT = -0.75
        MAX_SPATIAL_AXES = 3
        # Keeps a position within int64.
        FARTHEST = 2.0**40

        # One neighbour of every point, along one axis. The nearest has no weight.
        Tap = Struct.new(:positions, :weights)

        define "GridSample" do |x, grid, mode: "linear", padding_mode: "zeros", align_corners: 0|
          axis_count = x.rank - 2
          raise Unsupported, "#{axis_count} spatial axes" unless axis_count.between?(1, MAX_SPATIAL_AXES)

          radius = choose(:mode, mode, RADII)
          aligned = !align_corners.zero?
          points = op(:ensure_shape, grid, [x.size(0), *[-1] * axis_count, axis_count])
          taps = outputs(:split, axis_count, points, axis_count, -1).reverse.each_with_index.map do |coordinates, axis|
            length = x.size(2 + axis)
            neighbours(in_pixels(coordinates, length, aligned), radius).map do |tap|
              Tap.new(source_positions(tap.positions, length, padding_mode, aligned), tap.weights)
            end
          end

          images = x.move_axis(1, -1)
          images = op(:pad, images, [[0, 0], *[[1, 1]] * axis_count, [0, 0]]) if padding_mode == "zeros"
          samples = radius.zero? ? sample(images, taps) : images.in_floats { |real| sample(real, taps) }
          samples.move_axis(-1, 1)
        end

        define "AffineGrid" do |theta, size, align_corners: 0|
          lengths = size.list.drop(2)
          axes = lengths.each_with_index.map do |length, axis|
            coordinates = pixel_centres(length, theta.dtype, !align_corners.zero?)
            coordinates.reshape([-1, *[1] * (lengths.size - 1 - axis)]).expand(lengths)
          end
          ones = Value.from(1, theta.dtype).expand(lengths)
          points = op(:stack, *axes.reverse, ones, axis: -1).reshape([1, product(lengths), lengths.size + 1])
          op(:mat_mul, points, theta.transpose([0, 2, 1])).reshape([theta.size(0), *lengths, lengths.size])
        end

        private

        # With aligned corners, -1 and 1 are the centres of the outer pixels. Otherwise they are their outer edges.
        def in_pixels(coordinates, length, aligned)
          extent = length.cast(coordinates.dtype)
          aligned ? (coordinates + 1) / 2 * (extent - 1) : ((coordinates + 1) * extent - 1) / 2
        end

        # The inverse of {#in_pixels}, for each pixel. A lone pixel lies at 0, as in PyTorch.
        def pixel_centres(length, dtype, aligned)
          extent = aligned ? map(:max, length - 1, 1) : length
          (range(0, length) * 2 + 1 - length).cast(dtype) / extent.cast(dtype)
        end

        # @return [Array<Tap>] whose positions may lie beyond the edges
        def neighbours(places, radius)
          return [Tap.new(whole(map(:round, places)), nil)] if radius.zero?

          before = map(:floor, places)
          fraction = places - before
          (1 - radius..radius).map do |offset|
            distance = offset.positive? ? -fraction + offset : fraction - offset
            Tap.new(whole(before) + offset, weight(distance, radius, is_adjacent: offset.between?(0, 1)))
          end
        end

        def whole(places) = places.clamp(-FARTHEST, FARTHEST).cast(:int64)

        def weight(distance, radius, is_adjacent:)
          return distance.one_minus if radius == 1
          return Ops::CubicKernel.near(distance, CUBIC_COEFFICIENT) if is_adjacent

          Ops::CubicKernel.far(distance, CUBIC_COEFFICIENT)
        end

        # Which pixel each position reads. For "zeros", the images have gained a frame of them.
        def source_positions(positions, length, padding_mode, aligned)
          case padding_mode
          when "zeros" then positions.clamp(-1, length) + 1
          when "border" then positions.clamp(0, length - 1)
          when "reflection"
            # A mirror at the edge repeats the outer pixel, and one through that pixel's centre does not.
            period = aligned ? map(:max, (length - 1) * 2, 1) : length * 2
            phase = positions % period
            map(:min, phase, (aligned ? period : period - 1) - phase)
          else raise Unsupported, "padding_mode = #{padding_mode.inspect}"
          end
        end

        # @param images [Value] with their channels last
        # @param taps [Array<Array<Tap>>] for each spatial axis
        def sample(images, taps)
          pixels = images.reshape([product(images.sizes.take(images.rank - 1)), images.size(-1)])
          image_numbers = range(0, images.size(0)).along(0, images)
          blend(pixels, image_numbers, taps, images.sizes.drop(1))
        end

        # Interpolates along the first of the axes that remain.
        # @param offsets [Value] each point's position in the earlier axes, flattened
        def blend(pixels, offsets, taps, lengths)
          return op(:gather, pixels, offsets.squeeze([-1]), axis: 0) if taps.empty?

          terms = taps.fetch(0).map do |tap|
            values = blend(pixels, offsets * lengths.fetch(0) + tap.positions, taps.drop(1), lengths.drop(1))
            weights = tap.weights
            weights ? values * weights.cast(values.dtype) : values
          end
          terms.reduce(:+)
        end
      end
    end
  end
end
