# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Resizing one image or a batch, on `TensorStream.image`. Nearest neighbours keep the type, and the rest give floats.
    module Resizing
      # In the order of TensorFlow's numbers for them.
      METHODS = %i[bilinear nearest bicubic area].freeze
      private_constant :METHODS

      # @param method [String, Symbol, Integer] "bilinear", "nearest", "bicubic" or "area"
      # @param preserve_aspect_ratio [Boolean] give the largest image of the same proportions that fits in `size`
      def resize_images(images, size, method:, align_corners:, preserve_aspect_ratio:, name:)
        chosen = (METHODS[method] if method.is_a?(Integer) && method >= 0) || Arguments.new(:resize_images).choice(method, "method", METHODS)
        Resizing.build(:resize_images, name, images, size, Resampler.new(chosen, align_corners, false), preserve_aspect_ratio)
      end

      # Blends the two nearest pixels along each axis.
      def resize_bilinear(images, size, align_corners:, name:, half_pixel_centers:)
        Resizing.build(:resize_bilinear, name, images, size, Resampler.new(:bilinear, align_corners, half_pixel_centers))
      end

      # Copies the nearest pixel.
      def resize_nearest_neighbor(images, size, align_corners:, name:, half_pixel_centers:)
        Resizing.build(:resize_nearest_neighbor, name, images, size, Resampler.new(:nearest, align_corners, half_pixel_centers))
      end

      # Blends the four nearest pixels along each axis.
      def resize_bicubic(images, size, align_corners:, name:, half_pixel_centers:)
        Resizing.build(:resize_bicubic, name, images, size, Resampler.new(:bicubic, align_corners, half_pixel_centers))
      end

      # Averages the area that each new pixel covers.
      def resize_area(images, size, name:) = Resizing.build(:resize_area, name, images, size, Resampler.new(:area, false, false))

      # @api private
      def self.build(function, name, images, size, resampler, proportional = false)
        Composite.build(function, name) do |check|
          input, wanted = Pixels.checked(check, images), TF.cast(check.integer(size, "size"), :int32)
          if !Inference::Dims.agree?(wanted.shape.shape, [2]) || (size.is_a?(Array) && size.grep(Integer).any?(..0))
            check.refuse("size must be a positive height and width, not #{size.inspect}")
          end
          wanted = fitted(TF._op(:shape, input)[-3..-2], wanted) if proportional
          resampler.along(resampler.along(input, -3, wanted[0]), -2, wanted[1])
        end
      end

      # @api private
      def self.fitted(sides, bounds)
        lengths = TF.cast(sides, :float32)
        TF.cast(TF.round(lengths * TF.reduce_min(TF.cast(bounds, :float32) / lengths)), :int32)
      end
    end
  end
end
