# frozen_string_literal: true

require_relative "fiber_local"
require_relative "inference/types"

module TensorStreamRs
  # Chooses the type of a Ruby number or Array that is used as a tensor.
  # @api private
  module Literals
    INT32 = (-2**31...2**31)

    # The narrowest usual type that holds every number in `value`; nil if it holds anything else, or nothing.
    def self.type(value)
      return (INT32.cover?(value) ? :int32 : :int64) if value.is_a?(Integer)
      return float_type if value.is_a?(Numeric)
      return unless value.is_a?(Array)

      items = leaves(value)
      return if items.empty? || !items.all?(Numeric)
      return float_type unless items.all?(Integer)

      items.minmax.all?(INT32) ? :int32 : :int64
    end

    # `value` as the other operand of `tensor`: of the same type, unless that would lose a fraction or high bits.
    # @param exact [Boolean] whether even a whole Float stays a float, as it must in a division
    def self.beside(tensor, value, exact: false)
      return value if value.is_a?(TensorStream::Tensor)

      wanted = tensor.data_type
      own = type(value) if Inference::Types.integer?(wanted)
      if Inference::Types.float?(own)
        wanted = own if exact || Inference::Types.loose?(tensor) || leaves(value).any? { |item| !item.real? || !(item % 1).zero? }
      elsif own == :int64 && Inference::Types.canonical(wanted) == :int32
        wanted = own
      end
      TensorStream.convert_to_tensor(value, dtype: wanted)
    end

    def self.leaves(value)
      value.is_a?(Array) ? value.flatten : [value]
    rescue ArgumentError
      raise TensorStream::ValueError, "an Array that contains itself cannot be a tensor"
    end

    # Nested Arrays of a shape. As in TensorFlow, the last item fills any places left over.
    def self.nest(items, shape)
      count = shape.reduce(1, :*)
      return unless items.size.between?(1, count)

      items = items.fill(items.last, items.size...count)
      shape.reverse.reduce(items) { |rows, length| rows.each_slice(length).to_a }.first
    end

    def self.float_type = Thread.current[:tensor_stream_rs_float_type] || :float32

    # Within the block, a bare Float has this type.
    def self.with_float_type(type, &) = FiberLocal.with(:tensor_stream_rs_float_type, type, &)
  end
end
