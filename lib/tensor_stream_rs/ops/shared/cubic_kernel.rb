# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Keys' cubic convolution kernel, for resizing. It gives the weight of a pixel at some distance from the new one.
    #
    # `distance` is anything with arithmetic operators, and `a` is the kernel's slope at a distance of 1.
    # @api private
    module CubicKernel
      # For distances up to 1.
      def self.near(distance, a)
        (distance * (a + 2) - (a + 3)) * distance * distance + 1
      end

      # For distances from 1 to 2.
      def self.far(distance, a)
        (((distance - 5) * distance + 8) * distance - 4) * a
      end
    end
  end
end
