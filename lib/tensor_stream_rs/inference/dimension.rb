# frozen_string_literal: true

module TensorStreamRs
  # One length of a static shape, which works as an Integer if it is known. It is what `x.shape[1]` gives.
  class Dimension < Numeric
    # @return [Integer, nil] nil if it is not known
    attr_reader :value

    # Unwraps a Dimension to its length, and a TensorShape to its Array of lengths. Anything else stays as it is.
    # @api private
    def self.plain(item)
      return item.value if item in Dimension | TensorStream::TensorShape

      item
    end

    # @api private
    def initialize(value)
      @value = value
    end

    # @return [Integer]
    # @raise [TensorStream::ValueError] if the length is not known
    def to_int
      length = value
      return length if length

      raise TensorStream::ValueError,
        "this dimension is not known until the graph runs; use TensorStream.shape(x)[axis]"
    end

    # @api private
    def to_s = (value || "?").to_s

    # @api private
    def inspect = "Dimension(#{self})"

    # @api private
    def coerce(number) = [number, to_int]

    # @api private
    def ==(other) = value == Dimension.plain(other)

    # Forwards Integer's methods to the length. It is a module so that the methods above take precedence.
    module Delegation
      Integer.public_instance_methods(false).each do |name|
        define_method(name) do |*arguments, &block|
          # @type self: Dimension
          numbers = arguments.map { |other| Dimension.plain(other) || other }
          to_int.public_send(name, *numbers, &block)
        end
      end
    end
    include Delegation

    private_constant :Delegation
  end
end
