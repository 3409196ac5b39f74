# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorFlow's ways to read a static shape.
    module ShapeReading
      def [](index)
        index.is_a?(Integer) ? Dimension.new(shape&.[](index)) : TensorStream::TensorShape.new(shape&.[](index))
      end

      def as_list = shape&.dup || raise(TensorStream::ValueError, "the rank is not known, so the shape is not a list")

      alias_method :to_a, :as_list

      def num_elements = shape && Inference::Dims.product(shape)

      def ==(other) = shape == Dimension.plain(other)

      def inspect = "TensorShape(#{shape.inspect})"
    end

    # The public helper for broadcasts, which users' own ops inherit as their rule.
    module Broadcasts
      def infer_shape(left, right)
        left, right = Inference::Dims.from(left), Inference::Dims.from(right)
        return unless left && right

        dims = catch(:unknown) { Inference::Dims.broadcast(left, right) }
        # TensorStream's suite expects an unknown length to stay unknown.
        dims&.each_with_index&.map do |length, axis|
          length if [left, right].all? { |side| side.fetch(axis - dims.size, 1) }
        end
      end
    end
  end
end
