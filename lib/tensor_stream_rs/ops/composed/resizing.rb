# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Resizing one image or a batch, on `TensorStream.image`. Nearest neighbours keep the type, and the rest give
    # floats. {Resampler} does the arithmetic.
    module Resizing
      # In the order of TensorFlow's numbers for them.
      METHODS = %i[bilinear nearest bicubic area].freeze
      private_constant :METHODS

      # @param method [String, Symbol, Integer] "bilinear", "nearest", "bicubic" or "area"
      # @param preserve_aspect_ratio [Boolean] give the largest image of the same proportions that fits in `size`
      def resize_images(images, size, method:, align_corners:, preserve_aspect_ratio:, name:)
        chosen = METHODS[method] if method.is_a?(Integer) && method >= 0
        chosen ||= Arguments.new(:resize_images).choice(method, "method", METHODS)
        resampler = Resampler.new(chosen, align_corners:)
        Resizing.build(:resize_images, name, images, size, resampler, preserve_aspect_ratio:)
      end

      # Blends the two nearest pixels along each axis.
      def resize_bilinear(images, size, align_corners:, name:, half_pixel_centers:)
        resampler = Resampler.new(:bilinear, align_corners:, half_pixel_centers:)
        Resizing.build(:resize_bilinear, name, images, size, resampler)
      end

      # Copies the nearest pixel.
      def resize_nearest_neighbor(images, size, align_corners:, name:, half_pixel_centers:)
        resampler = Resampler.new(:nearest, align_corners:, half_pixel_centers:)
        Resizing.build(:resize_nearest_neighbor, name, images, size, resampler)
      end

      # Blends the four nearest pixels along each axis.
      def resize_bicubic(images, size, align_corners:, name:, half_pixel_centers:)
        resampler = Resampler.new(:bicubic, align_corners:, half_pixel_centers:)
        Resizing.build(:resize_bicubic, name, images, size, resampler)
      end

      # Averages the area that each new pixel covers.
      def resize_area(images, size, name:)
        resampler = Resampler.new(:area, align_corners: false)
        Resizing.build(:resize_area, name, images, size, resampler)
      end

      # Resizes the height, and then the width.
      # @api private
      def self.build(function, name, images, size, resampler, preserve_aspect_ratio: false)
        Composite.build(function, name) do |check|
          input = Pixels.checked(check, images)
          new_size = checked_size(check, size)
          if preserve_aspect_ratio
            old_size = TF._op(:shape, input)[-3..-2]
            new_size = scale_to_fit(old_size, new_size)
          end

          with_new_height = resampler.resize(input, -3, new_size[0])
          resampler.resize(with_new_height, -2, new_size[1])
        end
      end

      # @api private
      def self.checked_size(check, size)
        tensor = TF.cast(check.integer(size, "size"), :int32)
        has_empty_side = size.is_a?(Array) && size.grep(Integer).any? { |length| length <= 0 }
        return tensor if Dims.agree?(tensor.shape.shape, [2]) && !has_empty_side

        check.refuse("size must be a positive height and width, not #{size.inspect}")
      end

      # `size` times the largest factor with which it fits in `bounds`.
      # @api private
      def self.scale_to_fit(size, bounds)
        lengths = TF.cast(size, :float32)
        factor = TF.reduce_min(TF.cast(bounds, :float32) / lengths)
        TF.cast(TF.round(lengths * factor), :int32)
      end
    end
  end
end
