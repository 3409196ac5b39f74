# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # With a literal on the left, `/` multiplies, a fraction is lost against integers, and without `op_patch`
    # a number raises for want of `coerce`.
    module ReflectedOperators
      # @return [Array(TensorStream::Tensor, TensorStream::Tensor)] `number` as a tensor, and this one
      def coerce(number) = [Literals.beside(self, number, exact: true), self]

      TensorStream::Tensor.prepend(self)

      def self.divide(literal, tensor)
        left = Literals.beside(tensor, literal, exact: true)
        return left / tensor unless literal.is_a?(Float) && TensorStreamRs.numerics == :ruby

        Differences.warn_once(:float_division)
        left * tensor
      end

      # TensorStream always defines this one.
      module Arrays
        def /(other)
          meets_floats = other.is_a?(TensorStream::Tensor) && Inference::Types.float?(other.data_type)
          (meets_floats ? Literals.beside(other, self) : TensorStream.convert_to_tensor(self)) / other
        end

        Array.remove_method(:/)
        Array.include(self)
      end

      # For `op_patch`, whether it is loaded yet or not. Every sum in the process then passes through here,
      # so these call Ruby's own methods directly.
      module Patched
        def +(other) = other.is_a?(TensorStream::Tensor) ? Literals.term(other, self) + other : _tensor_stream_add_orig(other)

        def -(other) = other.is_a?(TensorStream::Tensor) ? Literals.term(other, self) - other : _tensor_stream_sub_orig(other)

        def *(other) = other.is_a?(TensorStream::Tensor) ? Literals.term(other, self) * other : _tensor_stream_mul_orig(other)

        def %(other) = other.is_a?(TensorStream::Tensor) ? Literals.beside(other, self) % other : _tensor_stream_mod_orig(other)

        def **(other) = other.is_a?(TensorStream::Tensor) ? Literals.term(other, self)**other : _tensor_stream_pow_orig(other)

        def /(other) = other.is_a?(TensorStream::Tensor) ? ReflectedOperators.divide(self, other) : _tensor_stream_div_orig(other)

        TensorStream.const_set(:OpPatch, Module.new) unless TensorStream.const_defined?(:OpPatch, false)
        TensorStream::OpPatch.prepend(self)
      end
    end
  end
end
