# frozen_string_literal: true

module TensorStreamRs
  # One length of a static shape, which works as an Integer if it is known. It is what `x.shape[1]` gives.
  class Dimension < Numeric
    # @return [Integer, nil] nil if it is not known
    attr_reader :value

    # The length of a dimension, the lengths of a shape, and anything else as it is.
    # @api private
    def self.plain(item) = (item in Dimension | TensorStream::TensorShape) ? item.value : item

    # @api private
    def initialize(value)
      @value = value
    end

    # @return [Integer]
    # @raise [TensorStream::ValueError] if the length is not known
    def to_int
      value || raise(TensorStream::ValueError, "this dimension is not known until the graph runs; use TensorStream.shape(x)[axis]")
    end

    # @api private
    def to_s = (value || "?").to_s

    # @api private
    def inspect = "Dimension(#{self})"

    # @api private
    def coerce(number) = [number, to_int]

    # @api private
    def ==(other) = value == Dimension.plain(other)

    module Delegation
      # TensorStream gives a TensorShape of one Integer, and programs call these on it.
      as_shape = %i[shape known? fully_defined? compatible_with? assert_compatible_with merge_with]
      as_shape.each do |name|
        define_method(name) do |*others|
          TensorStream::TensorShape.new(value).public_send(name, *others.map { |other| Dimension.plain(other) }) # steep:ignore
        end
      end
      (Integer.public_instance_methods(false) - as_shape).each do |name|
        define_method(name) { |*arguments, &block| to_int.public_send(name, *arguments.map { |other| Dimension.plain(other) || other }, &block) } # steep:ignore
      end
    end
    include Delegation

    private_constant :Delegation
  end
end
