# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Decoding images and scaling their values, on `TensorStream.image`.
    module Pixels
      # A PNG or a JPEG, turned upright by its EXIF orientation and scaled as {#convert_image_dtype} does.
      # It has the file's own channels, unless others are asked for.
      def decode_image(contents, channels:, dtype:, name:)
        Composite.build(:decode_image, name) do |check|
          check.refuse("channels must be 0, 1, 3 or 4, not #{channels.inspect}") unless [0, 1, 3, 4].include?(channels)

          # Decoding to 16 bits keeps all of a 16-bit PNG's precision for the conversion.
          decoded_type = (check.dtype(dtype) == :uint8) ? :uint8 : :uint16
          decoded = _op(:decode_image, check.tensor(contents, "contents"), channels:, data_type: decoded_type)
          TF.image.convert_image_dtype(decoded, dtype)
        end
      end

      # Converts and rescales: floats run from 0 to 1, and integers up to their largest value.
      # @param saturate [Boolean] clip floats outside that range, which are otherwise cast like any other
      def convert_image_dtype(image, dtype, saturate:, name:)
        Composite.build(:convert_image_dtype, name) do |check|
          input = check.numeric(image, "the image")
          type = check.dtype(dtype)
          check.refuse("dtype must be numeric, not #{type}") if %i[boolean string].include?(type)

          # Only integer types have a range.
          from_range = Literals::RANGES[Types.canonical(input.data_type)]
          to_range = Literals::RANGES[Types.canonical(type)]
          if from_range && to_range
            Pixels.integers_to_integers(input, type, from_range, to_range)
          elsif to_range
            Pixels.floats_to_integers(input, type, to_range, saturate)
          elsif from_range
            Pixels.integers_to_floats(input, type, from_range)
          else
            TF.cast(input, type)
          end
        end
      end

      # Gives each image a mean of 0 and a variance of 1. A uniform image becomes zeros.
      def per_image_standardization(image, name:)
        Composite.build(:per_image_standardization, name) do |check|
          images = check.ranked(check.numeric(image, "the image"), 3.., "the image")
          input = Pixels.floats(images)
          mean, variance = TF.nn.moments(input, [-3, -2, -1], keepdims: true)
          image_shape = _op(:shape, input)[-3..]
          element_count = TF.cast(TF.reduce_prod(image_shape, 0), input.data_type)
          centred = input - mean
          # The lower bound saves a uniform image from a division by zero.
          least_variance = 1.0 / element_count # steep:ignore UnresolvedOverloading
          centred / TF.sqrt(TF.maximum(variance, least_variance))
        end
      end

      # @api private
      class << self
        # The type that arithmetic on images of this type is done in.
        def float_type(type) = (type == :float64) ? :float64 : :float32

        def floats(images) = TF.cast(images, float_type(images.data_type))

        # One image or a batch.
        def checked(check, images)
          check.ranked(check.numeric(images, "the image"), 3..4, "the image")
        end

        # Each range excludes its end, which is a power of two, so one end divides the other.
        def integers_to_integers(input, type, from_range, to_range)
          if from_range.end > to_range.end
            TF.cast(TF.floor_div(input, from_range.end / to_range.end), type)
          else
            TF.cast(input, type) * (to_range.end / from_range.end)
          end
        end

        def floats_to_integers(input, type, range, saturate)
          scaled = HalfPrecision.widen(input) * (range.max + 0.5)
          # A double rounds the largest 64-bit integers up, beyond their type, so those are always clipped.
          highest = [range.max, range.end.to_f.prev_float].min
          scaled = TF.clip_by_value(TF.cast(scaled, :float64), range.min, highest) if saturate || highest < range.max
          TF.cast(scaled, type)
        end

        def integers_to_floats(input, type, range)
          scaled = TF.cast(input, float_type(type)) * (1.0 / range.max)
          TF.cast(scaled, type)
        end
      end
    end
  end
end
