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
          stored = (check.dtype(dtype) == :uint8) ? :uint8 : :uint16
          TF.image.convert_image_dtype(_op(:decode_image, check.tensor(contents, "contents"), channels:, data_type: stored), dtype)
        end
      end

      # Converts and rescales: floats run from 0 to 1, and integers up to their largest value.
      # @param saturate [Boolean] clip floats outside that range, which are otherwise cast like any other
      def convert_image_dtype(image, dtype, saturate:, name:)
        Composite.build(:convert_image_dtype, name) do |check|
          input, type = check.numeric(image, "the image"), check.dtype(dtype)
          check.refuse("dtype must be numeric, not #{type}") if %i[boolean string].include?(type)
          from, to = [input.data_type, type].map { |own| Literals::RANGES[Inference::Types.canonical(own)] }
          if from && to
            (from.end > to.end) ? TF.cast(TF.floor_div(input, from.end / to.end), type) : TF.cast(input, type) * (to.end / from.end)
          elsif to
            scaled = HalfPrecision.widen(input) * (to.max + 0.5)
            # A double rounds the largest 64-bit integers up, beyond their type.
            highest = [to.max, to.end.to_f.prev_float].min
            scaled = TF.clip_by_value(TF.cast(scaled, :float64), to.min, highest) if saturate || highest < to.max
            TF.cast(scaled, type)
          elsif from
            TF.cast(TF.cast(input, (type == :float64) ? type : :float32) * (1.0 / from.max), type)
          else
            TF.cast(input, type)
          end
        end
      end

      # Gives each image a mean of 0 and a variance of 1. A uniform image becomes zeros.
      def per_image_standardization(image, name:)
        Composite.build(:per_image_standardization, name) do |check|
          input = Pixels.floats(check.ranked(check.numeric(image, "the image"), 3.., "the image"))
          mean, variance = TF.nn.moments(input, [-3, -2, -1], keepdims: true)
          count = TF.cast(TF.reduce_prod(_op(:shape, input)[-3..], 0), input.data_type)
          (input - mean) / TF.sqrt(TF.maximum(variance, 1.0 / count))
        end
      end

      # @api private
      def self.floats(images) = TF.cast(images, (images.data_type == :float64) ? :float64 : :float32)

      # One image or a batch.
      # @api private
      def self.checked(check, images) = check.ranked(check.numeric(images, "the image"), 3..4, "the image")
    end
  end
end
