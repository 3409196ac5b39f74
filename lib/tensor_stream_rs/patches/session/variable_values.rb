# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream can neither test nor set a variable's value without building an op and running it.
    module VariableValues
      # @return [Boolean] whether it has a value
      def initialized? = Variables.of(graph).key?(name)

      # Sets its value, as TensorFlow's `load` does.
      # @param value [Tensor, Array, Numo::NArray, Object]
      # @return [void]
      # @raise [TensorStream::ValueError] if the value has another shape, or the variable cannot keep it
      def load(value, _session = nil)
        Variables.of(graph).replace({name => VariableValues.fitted(value, self)})
        nil
      end

      class << self
        # `value` as a {Tensor} that `variable` can hold.
        def fitted(value, variable)
          has_own_type = value.is_a?(Tensor) || NumoArrays.array?(value)
          tensor = has_own_type ? Tensor.new(value) : from_literal(value, variable)
          wanted = HeldValues.shape(variable)
          unless Inference::Dims.agree?(wanted, tensor.shape)
            raise TensorStream::ValueError, "it has shape #{wanted}, not #{tensor.shape}"
          end

          HeldValues.convert(tensor, variable)
        rescue TensorStream::ValueError => error
          raise error.exception("cannot load variable #{variable.name}: #{error.message}"), cause: nil
        end

        private

        # Ruby's numbers take the type that the variable has now, if that loses nothing.
        def from_literal(value, variable)
          type = HeldValues.current(variable)&.dtype || Inference::Types.canonical(variable.data_type)
          tensor = in_full_precision(value, type)
          return tensor unless Inference::Types::KNOWN.include?(type)

          HeldValues.exact_cast(tensor, type) || tensor
        end

        def in_full_precision(value, variable_type)
          tensor = Tensor.new(value)
          return tensor unless Inference::Types.float?(tensor.dtype)

          # `Tensor.new` makes floats of Integers only when no integer type holds them.
          if Inference::Types.integer?(variable_type) && Inference::Types.integer?(Literals.type(value))
            raise TensorStream::ValueError, "these integers need more than 64 bits"
          end

          Tensor.new(value, dtype: :float64)
        end
      end
    end
  end
end
