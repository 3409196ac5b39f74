# frozen_string_literal: true

module TensorStreamRs
  # One length of a static shape, which works as an Integer if it is known. It is what `x.shape[1]` gives.
  class Dimension < TensorStream::TensorShape
    include Comparable

    # @return [Integer]
    # @raise [TensorStream::ValueError] if the length is not known
    def to_int = value || raise(TensorStream::ValueError, "this dimension is not known until the graph runs; use TensorStream.shape(x)[axis]")

    # @api private
    def to_s = (value || "?").to_s

    # @api private
    def inspect = "Dimension(#{self})"

    # @api private
    def coerce(number) = [number, to_int]

    # @api private
    def <=>(other) = to_int <=> other

    # @api private
    def ==(other) = value == (other.is_a?(Dimension) ? other.value : other)

    # @api private
    def respond_to_missing?(name, _private = false) = 0.respond_to?(name)

    # @api private
    def method_missing(name, ...) = 0.respond_to?(name) ? to_int.public_send(name, ...) : super

    # TensorFlow's ways to read a static shape.
    # @api private
    module Shapes
      def [](index)
        index.is_a?(Integer) ? Dimension.new(shape&.[](index)) : TensorStream::TensorShape.new(shape&.[](index))
      end

      def as_list = shape&.dup || raise(TensorStream::ValueError, "the rank is not known, so the shape is not a list")

      alias_method :to_a, :as_list

      def num_elements = shape && Inference::Dims.product(shape)

      def ==(other) = shape == (other.is_a?(TensorStream::TensorShape) ? other.shape : other)

      def inspect = "TensorShape(#{shape.inspect})"

      TensorStream::TensorShape.prepend(self)
    end

    undef_method :to_a
  end
end
