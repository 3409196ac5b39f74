# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Cropping, padding and flipping one image or a batch, on `TensorStream.image`.
    module Cropping
      # The box with that corner and size, which must lie inside the image.
      def crop_to_bounding_box(image, offset_height, offset_width, target_height, target_width, name:)
        Cropping.build(:crop_to_bounding_box, name, image) do |input, _, check|
          Cropping.crop(input, Cropping.counts(check, offset_height:, offset_width:), Cropping.counts(check, target_height:, target_width:))
        end
      end

      # Zeros of that size, with the image at that corner.
      def pad_to_bounding_box(image, offset_height, offset_width, target_height, target_width, name:)
        Cropping.build(:pad_to_bounding_box, name, image) do |input, sides, check|
          Cropping.pad(input, sides, Cropping.counts(check, offset_height:, offset_width:), Cropping.counts(check, target_height:, target_width:))
        end
      end

      # Crops or pads each side evenly, to reach that size.
      def resize_image_with_crop_or_pad(image, target_height, target_width, name:)
        Cropping.build(:resize_image_with_crop_or_pad, name, image) do |input, sides, check|
          targets = Cropping.counts(check, target_height:, target_width:)
          kept = sides.zip(targets).map { |side, target| _op(:min, side, target) }
          inside = ->(outer) { outer.zip(kept).map { |length, part| (length - part) / 2 } }
          Cropping.pad(Cropping.crop(input, inside.call(sides), kept), kept, inside.call(targets), targets)
        end
      end

      # The middle of the image, with that fraction of its height and width.
      def central_crop(image, central_fraction, name:)
        Cropping.build(:central_crop, name, image) do |input, sides, check|
          check.refuse("central_fraction cannot exceed 1") if check.positive(central_fraction, "central_fraction") > 1
          margins = sides.zip(input.shape.shape&.slice(-3, 2) || []).map do |side, known|
            if known
              ((known - known * central_fraction) / 2.0).to_i
            else
              TF.cast(TF.cast(side, :float64).then { |real| (real - real * central_fraction) / 2 }, :int32)
            end
          end
          Cropping.crop(input, margins, sides.zip(margins).map { |side, margin| side - margin * 2 })
        end
      end

      # Mirrors the width.
      def flip_left_right(image, name:) = Cropping.build(:flip_left_right, name, image) { |input| TF.reverse(input, -2) }

      # Mirrors the height.
      def flip_up_down(image, name:) = Cropping.build(:flip_up_down, name, image) { |input| TF.reverse(input, -3) }

      # Mirrors each image's width, with a chance of one half.
      def random_flip_left_right(image, seed:, name:) = Cropping.random_flip(:random_flip_left_right, name, image, -2, seed)

      # Mirrors each image's height, with a chance of one half.
      def random_flip_up_down(image, seed:, name:) = Cropping.random_flip(:random_flip_up_down, name, image, -3, seed)

      # @api private
      def self.build(function, name, image)
        Composite.build(function, name) do |check|
          input = Pixels.checked(check, image)
          yield input, [-3, -2].map { |axis| TF._op(:shape, input)[axis] }, check
        end
      end

      # @api private
      def self.counts(check, **given) = given.map { |role, value| TF.cast(check.count(value, role.name), :int32) }

      # Entries for the height and the width, with `other` for the channels and for any batch.
      # @api private
      def self.per_axis(input, pair, other)
        return [*[other] * (input.shape.ndims - 3), *pair, other] if input.shape.ndims

        TF.convert_to_tensor([other, *pair, other])[4 - TF.rank(input)..]
      end

      # @api private
      def self.crop(input, corner, size) = TF.slice(input, per_axis(input, corner, 0), per_axis(input, size, -1))

      # @api private
      def self.pad(input, sides, corner, size)
        padded = TF.pad(input, per_axis(input, [0, 1].map { |at| [corner[at], size[at] - sides[at] - corner[at]] }, [0, 0]))
        TF._op(:ensure_shape, padded, per_axis(input, size, -1))
      end

      # @api private
      def self.random_flip(function, name, image, axis, seed)
        build(function, name, image) do |input, _, check|
          draws = TF.random_uniform(TF.concat([TF._op(:shape, input)[...-3], [1, 1, 1]], 0), seed: check.seed(seed))
          TF._op(:where, draws < 0.5, TF.reverse(input, axis), input)
        end
      end
    end
  end
end
