# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `TensorShape` lacks TensorFlow's ways to read and compare a static shape.
    module ShapeReading
      # @return [Dimension, TensorStream::TensorShape] one length for an Integer, and a shape for a Range
      def [](index)
        part = shape&.[](index)
        index.is_a?(Integer) ? Dimension.new(part) : TensorStream::TensorShape.new(part)
      end

      def as_list
        raise TensorStream::ValueError, "the rank is not known, so the shape is not a list" unless shape

        shape.dup
      end
      alias_method :to_a, :as_list

      def num_elements = shape && Inference::Dims.product(shape)

      def ==(other) = shape == Dimension.plain(other)

      def inspect = "TensorShape(#{shape.inspect})"
    end

    # `TensorShape.infer_shape`, the shape rule that users' own ops inherit, is wrong when both sides broadcast.
    module Broadcasts
      def infer_shape(left_shape, right_shape)
        left = Inference::Dims.from(left_shape)
        right = Inference::Dims.from(right_shape)
        return unless left && right

        dims = catch(:unknown) { Inference::Dims.broadcast(left, right) }
        return unless dims

        # TensorStream's suite expects a length that is unknown on either side to stay unknown.
        dims.each_with_index.map do |length, axis|
          from_end = axis - dims.size
          length if left.fetch(from_end, 1) && right.fetch(from_end, 1)
        end
      end
    end
  end
end
