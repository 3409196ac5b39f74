# frozen_string_literal: true

module TensorStreamRs
  # What a variable holds once it is given a value with no op, by a restore or by `load`.
  #
  # That is not always its declared type. Under `:ruby` numerics floats are doubles, integers outgrow their type, and a
  # variable that began as `0` may hold fractions. Under both, one that began as an Array of Integers holds integers,
  # though TensorStream declares it float32.
  # @api private
  module HeldValues
    # Above float16's rounding error: relative for normal numbers, and absolute for subnormal ones.
    ROUNDING = {rtol: 1e-2, atol: 1e-6}.freeze

    class << self
      # @return [Tensor] `tensor` as `variable` holds it
      # @raise [TensorStream::ValueError] if the variable cannot keep the values
      def convert(tensor, variable)
        declared = Inference::Types.canonical(variable.data_type)
        return tensor if untyped?(variable, tensor.dtype)

        are_numbers = number?(declared) && number?(tensor.dtype)
        if are_numbers && variable.graph.numerics == :ruby
          widened(tensor, declared)
        elsif are_numbers && Inference::Types.float?(declared)
          rounded(tensor, declared)
        else
          exact_cast(tensor, declared) || refuse(tensor, declared)
        end
      end

      # @return [Array<Integer, nil>, nil] the shape of its value, or else the one that it was declared with
      def shape(variable) = current(variable)&.shape || variable.shape.shape

      def current(variable) = Variables.of(variable.graph).tensor(variable.name)

      # @return [Tensor, nil] nil if the cast would change any value
      def exact_cast(tensor, type)
        return tensor if tensor.dtype == type
        return Tensor.new(shape: tensor.shape, dtype: type) if tensor.size.zero?
        return if [tensor.dtype, type].include?(:string)

        converted = tensor.cast(type)
        converted if same_values?(tensor, converted)
      end

      def number?(type) = Inference::Types.float?(type) || Inference::Types.integer?(type)

      private

      # Whether the declared type is only TensorStream's default, float32, which says nothing against values of `type`.
      def untyped?(variable, type)
        declared = Inference::Types.canonical(variable.data_type)
        return true unless Inference::Types::KNOWN.include?(declared)
        return false if declared != :float32 || Inference::Types.float?(type)
        return true if IntegerArrays.variable?(variable) || variable.graph.variable_names.from_file?(variable.name)

        held = current(variable)&.dtype
        held == type || (Inference::Types.integer?(held) && Inference::Types.integer?(type))
      end

      def widened(tensor, declared)
        return tensor.cast(:float64) if Inference::Types.float?(tensor.dtype)
        return tensor if Inference::Types.integer?(declared)

        # Integers above 2**53 may have no double.
        exact_cast(tensor, :float64) || tensor
      end

      def rounded(tensor, type)
        converted = tensor.cast(type)
        return converted if type == tensor.dtype || converted.allclose?(tensor, **ROUNDING)

        # Either some value overflowed, or there is a NaN, which is close to nothing.
        overflowed = elements(converted).count(&:infinite?) > elements(tensor).count(&:infinite?)
        overflowed ? refuse(tensor, type) : converted
      end

      def same_values?(tensor, converted)
        return false unless converted.cast(tensor.dtype) == tensor

        # A round trip is not proof: it undoes a wrapped sign, and saturates at the ends of the 64-bit types.
        types = [tensor.dtype, converted.dtype]
        if types.intersect?(%i[int64 uint64]) && types.any? { |type| Inference::Types.float?(type) }
          elements(converted) == elements(tensor)
        else
          converted.cast(:float64) == tensor.cast(:float64)
        end
      end

      def elements(tensor) = tensor.reshape(-1).to_a

      def refuse(tensor, type)
        raise TensorStream::ValueError, "its type is #{type}, which cannot hold these #{tensor.dtype} values"
      end
    end
  end
end
