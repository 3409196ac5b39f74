# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Operators with a literal on the left, as in `2 / x`. In TensorStream `/` then multiplies, and a fraction is lost
    # against integers. Unless its optional `op_patch` is loaded, a number on the left raises for want of `coerce`.
    module ReflectedOperators
      # @return [Array(TensorStream::Tensor, TensorStream::Tensor)] `number` as a tensor, and this one
      def coerce(number)
        [Literals.operand_for(self, number, exact: true), self]
      end

      # Replaces the `Array#/` that TensorStream always defines.
      module Arrays
        def /(other)
          if other.is_a?(TensorStream::Tensor) && Inference::Types.float?(other.data_type)
            Literals.operand_for(other, self) / other
          else
            TensorStream.convert_to_tensor(self) / other
          end
        end
      end

      # Replaces the operators that `op_patch` gives Ruby's numbers and Arrays, whether it is loaded yet or not. Every
      # sum in the process then passes through here, so each calls Ruby's own method directly, by the alias that
      # `op_patch` made for it.
      module OpPatch
        def +(other)
          return _tensor_stream_add_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.arithmetic_operand_for(other, self) + other
        end

        def -(other)
          return _tensor_stream_sub_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.arithmetic_operand_for(other, self) - other
        end

        def *(other)
          return _tensor_stream_mul_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.arithmetic_operand_for(other, self) * other
        end

        def **(other)
          return _tensor_stream_pow_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.arithmetic_operand_for(other, self)**other
        end

        def %(other)
          return _tensor_stream_mod_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.operand_for(other, self) % other
        end

        def /(other)
          return _tensor_stream_div_orig(other) unless other.is_a?(TensorStream::Tensor)

          Literals.operand_for(other, self, exact: true) / other
        end
      end
    end
  end
end
