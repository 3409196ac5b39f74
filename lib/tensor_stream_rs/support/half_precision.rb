# frozen_string_literal: true

module TensorStreamRs
  # Computes functions of float16 in float32. Their inner squares and sums would overflow, and their epsilons vanish.
  # @api private
  module HalfPrecision
    def self.half?(value) = value.is_a?(TensorStream::Tensor) && value.data_type == :float16

    # Anything but a float16 tensor is left as it is.
    def self.widen(value) = half?(value) ? TensorStream.cast(value, :float32) : value

    # Yields the operands widened. If every tensor among them is float16, the result is rounded to that.
    def self.compute(*operands)
      result = yield(*operands.map { |operand| widen(operand) })
      tensors = operands.grep(TensorStream::Tensor)
      (tensors.any? && tensors.all? { |tensor| half?(tensor) }) ? TensorStream.cast(result, :float16) : result
    end
  end
end
