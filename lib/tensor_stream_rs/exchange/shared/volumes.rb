# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Windows over three axes, made of windows over two and over one. The first spatial axis is the *depth*, and a
      # *plane* is an image at one depth. `attributes` are those of an ONNX convolution or pool.
      module Volumes
        include Padding

        RANK = 5

        private

        def volumes?(x) = x.rank == RANK

        # A maximum, a mean or a norm of a box is that of its planes' own.
        def pool_volumes(op, x, **attributes)
          pooled = by_planes(x.move_axis(1, -1)) { |planes| onnx(op, planes, **plane_attributes(attributes)) }
          plane_shape = pooled.sizes.drop(2)
          sequences = pooled.reshape([*pooled.sizes.take(2), product(plane_shape)]).move_axis(-1, 1)
          result = onnx(op, sequences, **depth_attributes(attributes)).move_axis(1, -1)
          result.reshape([*result.sizes.take(2), *plane_shape]).move_axis(-1, 1)
        end

        # Sums a convolution of planes for each depth of the weights.
        # @param zeros [Array<Value, nil>] the zero points of a ConvInteger
        def convolve_volumes(op, x, weights, *zeros, **attributes)
          volumes = with_padding_plane(x.move_axis(1, -1), zeros.first&.scalar)
          sum_over_depth("Conv", x, weights, attributes) do |filter, sources|
            by_planes(volumes.take(1, sources)) do |planes|
              onnx(op, planes, filter, *zeros, **plane_attributes(attributes))
            end
          end
        end

        # Here the planes are convolved before they are placed, since a stride leaves gaps between them.
        def convolve_volumes_transposed(x, weights, **attributes)
          sum_over_depth("ConvTranspose", x, weights, attributes) do |filter, sources|
            spread = by_planes(x.move_axis(1, -1)) do |planes|
              onnx("ConvTranspose", planes, filter, **plane_attributes(attributes))
            end
            with_padding_plane(spread, nil).take(1, sources)
          end
        end

        # @yieldparam filter [Value] the weights at one depth
        # @yieldparam sources [Value] the plane that they read for each plane of the result, from 1; 0 is the padding
        # @yieldreturn [Value] their share of the result, with its channels last
        def sum_over_depth(op, x, weights, attributes)
          depth = known_shape(weights, "weights").fetch(2)
          filters = outputs(:split, depth, weights, depth, 2)
          sources = source_planes(op, x.size(2), depth, attributes)
          terms = filters.each_with_index.map { |filter, tap| yield filter.squeeze([2]), sources.row(tap) }
          terms.reduce(:+).move_axis(-1, 1)
        end

        # Convolving the planes' numbers with an identity matrix tells which of them each tap reads.
        # @return [Value] of shape [taps, planes of the result]
        def source_planes(op, plane_count, taps, attributes)
          numbers = range(1, plane_count + 1).cast(:float32).reshape([1, 1, plane_count])
          tap_numbers = range(0, taps)
          identity = map(:equal, tap_numbers.unsqueeze([1]), tap_numbers).cast(:float32)
          weights = identity.reshape((op == "Conv") ? [taps, 1, taps] : [1, taps, taps])
          onnx(op, numbers, weights, **depth_attributes(attributes).except(:group)).row(0).cast(:int64)
        end

        def with_padding_plane(volumes, filler)
          padded(volumes, [[0, 0], [1, 0], [0, 0], [0, 0], [0, 0]], filler)
        end

        # Gives the block all the planes as one batch of NCHW images.
        # @param volumes [Value] with their channels last, as the result has
        def by_planes(volumes)
          batch_shape = volumes.sizes.take(2)
          planes = volumes.reshape([product(batch_shape), *volumes.sizes.drop(2)])
          results = yield(planes.move_axis(-1, 1)).move_axis(1, -1)
          results.reshape([*batch_shape, *results.sizes.drop(1)])
        end

        def depth_attributes(attributes) = for_axes(attributes, [0])

        def plane_attributes(attributes) = for_axes(attributes, [1, 2])

        # `pads` has all the starts and then all the ends, and any other list has an entry for each axis.
        def for_axes(attributes, axes)
          attributes.to_h do |name, value|
            next [name, value] unless value.is_a?(Array)
            raise FormatError, "its #{name} are not for three axes" unless value.size == ((name == :pads) ? 6 : 3)

            [name, value.each_slice(3).flat_map { |entries| entries.values_at(*axes) }]
          end
        end
      end
    end
  end
end
