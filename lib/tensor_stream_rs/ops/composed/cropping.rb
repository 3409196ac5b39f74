# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Cropping, padding and flipping one image or a batch, on `TensorStream.image`.
    # A size, a corner or a margin is a pair here: `[height, width]`.
    module Cropping
      HEIGHT_AXIS = -3
      WIDTH_AXIS = -2
      private_constant :HEIGHT_AXIS, :WIDTH_AXIS

      # The box with that corner and size, which must lie inside the image.
      def crop_to_bounding_box(image, offset_height, offset_width, target_height, target_width, name:)
        Cropping.build(:crop_to_bounding_box, name, image) do |input, _size, check|
          corner = Cropping.counts(check, offset_height:, offset_width:)
          target = Cropping.counts(check, target_height:, target_width:)
          Cropping.crop(input, corner, target)
        end
      end

      # Zeros of that size, with the image at that corner.
      def pad_to_bounding_box(image, offset_height, offset_width, target_height, target_width, name:)
        Cropping.build(:pad_to_bounding_box, name, image) do |input, size, check|
          corner = Cropping.counts(check, offset_height:, offset_width:)
          target = Cropping.counts(check, target_height:, target_width:)
          Cropping.pad(input, size, corner, target)
        end
      end

      # Crops or pads each side evenly, to reach that size.
      def resize_image_with_crop_or_pad(image, target_height, target_width, name:)
        Cropping.build(:resize_image_with_crop_or_pad, name, image) do |input, size, check|
          target = Cropping.counts(check, target_height:, target_width:)
          kept_size = size.zip(target).map { |length, wanted| _op(:min, length, wanted) }
          cropped = Cropping.crop(input, Cropping.centred_corner(kept_size, size), kept_size)
          Cropping.pad(cropped, kept_size, Cropping.centred_corner(kept_size, target), target)
        end
      end

      # The middle of the image, with that fraction of its height and width.
      def central_crop(image, central_fraction, name:)
        Cropping.build(:central_crop, name, image) do |input, size, check|
          check.refuse("central_fraction cannot exceed 1") if check.positive(central_fraction, "central_fraction") > 1

          static_size = input.shape.shape&.values_at(HEIGHT_AXIS, WIDTH_AXIS) || []
          margins = size.zip(static_size).map do |length, static_length|
            Cropping.central_margin(static_length || length, central_fraction)
          end
          kept_size = size.zip(margins).map { |length, margin| length - margin * 2 }
          Cropping.crop(input, margins, kept_size)
        end
      end

      # Mirrors the width.
      def flip_left_right(image, name:)
        Cropping.build(:flip_left_right, name, image) { |input| TF.reverse(input, WIDTH_AXIS) }
      end

      # Mirrors the height.
      def flip_up_down(image, name:)
        Cropping.build(:flip_up_down, name, image) { |input| TF.reverse(input, HEIGHT_AXIS) }
      end

      # Mirrors each image's width, with a chance of one half.
      def random_flip_left_right(image, seed:, name:)
        Cropping.random_flip(:random_flip_left_right, name, image, WIDTH_AXIS, seed)
      end

      # Mirrors each image's height, with a chance of one half.
      def random_flip_up_down(image, seed:, name:)
        Cropping.random_flip(:random_flip_up_down, name, image, HEIGHT_AXIS, seed)
      end

      # @api private
      class << self
        # Gives the block the checked images, their size as two scalar tensors, and the {Arguments}.
        def build(function, name, image)
          Composite.build(function, name) do |check|
            input = Pixels.checked(check, image)
            size = [HEIGHT_AXIS, WIDTH_AXIS].map { |axis| TF._op(:shape, input)[axis] }
            yield input, size, check
          end
        end

        # Each keyword's value as an int32 scalar. An error names the keyword.
        def counts(check, **given)
          given.map { |role, value| TF.cast(check.count(value, role.name), :int32) }
        end

        def crop(input, corner, size)
          starts = for_every_axis(input, corner, others: 0)
          lengths = for_every_axis(input, size, others: -1)
          TF.slice(input, starts, lengths)
        end

        def pad(input, size, corner, target)
          margins = [0, 1].map do |side|
            before = corner[side]
            after = target[side] - size[side] - before
            [before, after]
          end
          padded = TF.pad(input, for_every_axis(input, margins, others: [0, 0]))
          TF._op(:ensure_shape, padded, for_every_axis(input, target, others: -1))
        end

        # The corner that centres a box of the size `inner` in one of the size `outer`.
        def centred_corner(inner, outer)
          outer.zip(inner).map { |outer_length, inner_length| (outer_length - inner_length) / 2 }
        end

        # What to cut from each end of an axis to keep `fraction` of it. It is an Integer if `length` is one.
        def central_margin(length, fraction)
          return ((length - length * fraction) / 2.0).to_i if length.is_a?(Integer)

          float_length = TF.cast(length, :float64)
          TF.cast((float_length - float_length * fraction) / 2, :int32)
        end

        def random_flip(function, name, image, axis, seed)
          build(function, name, image) do |input, _size, check|
            batch_shape = TF._op(:shape, input)[...HEIGHT_AXIS]
            one_for_each_image = TF.concat([batch_shape, [1, 1, 1]], 0)
            draws = TF.random_uniform(one_for_each_image, seed: check.seed(seed))
            TF._op(:where, draws < 0.5, TF.reverse(input, axis), input)
          end
        end

        private

        # Extends entries for the height and the width with `others`, for the channels and for any batch axis.
        def for_every_axis(input, pair, others:)
          rank = input.shape.ndims
          return [*Array.new(rank - 3, others), *pair, others] if rank

          # The rank is 3 or 4, so drop the batch's entry in the run if there is no batch.
          with_batch = TF.convert_to_tensor([others, *pair, others])
          first_entry = 4 - TF.rank(input) # steep:ignore UnresolvedOverloading
          with_batch[first_entry..]
        end
      end
    end
  end
end
