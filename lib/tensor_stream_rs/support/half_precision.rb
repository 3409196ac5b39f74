# frozen_string_literal: true

module TensorStreamRs
  # Builds functions of float16 tensors in float32. In float16 their inner squares and sums would overflow, and their
  # epsilons would round to 0.
  # @api private
  module HalfPrecision
    def self.half?(value)
      value.is_a?(TensorStream::Tensor) && value.data_type == :float16
    end

    # Casts a float16 tensor to float32, and leaves anything else as it is.
    def self.widen(value)
      half?(value) ? TensorStream.cast(value, :float32) : value
    end

    # Yields the operands widened. If every tensor among them is float16, the block's result is rounded to that.
    def self.compute(*operands)
      widened = operands.map { |operand| widen(operand) }
      result = yield(*widened)

      tensors = operands.grep(TensorStream::Tensor)
      all_half = tensors.any? && tensors.all? { |tensor| half?(tensor) }
      all_half ? TensorStream.cast(result, :float16) : result
    end
  end
end
