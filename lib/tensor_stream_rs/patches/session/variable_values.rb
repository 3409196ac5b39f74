# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Reads and writes a variable's value with no op.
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
        def fitted(value, variable)
          has_type = value.is_a?(Tensor) || NumoArrays.array?(value)
          tensor = has_type ? Tensor.new(value) : literal(value, variable)
          wanted = HeldValues.shape(variable)
          raise TensorStream::ValueError, "it has shape #{wanted}, not #{tensor.shape}" unless Inference::Dims.agree?(wanted, tensor.shape)

          HeldValues.convert(tensor, variable)
        rescue TensorStream::ValueError => error
          raise error.exception("cannot load variable #{variable.name}: #{error.message}"), cause: nil
        end

        private

        # Ruby's numbers take the type that the variable has now, if that loses nothing.
        def literal(value, variable)
          type = HeldValues.current(variable)&.dtype || Inference::Types.canonical(variable.data_type)
          tensor = Tensor.new(value)
          if Inference::Types.float?(tensor.dtype)
            if Inference::Types.integer?(type) && Inference::Types.integer?(Literals.type(value))
              raise TensorStream::ValueError, "these integers need more than 64 bits"
            end

            tensor = Tensor.new(value, dtype: :float64)
          end
          return tensor unless Inference::Types::KNOWN.include?(type)

          HeldValues.exact_cast(tensor, type) || tensor
        end
      end
    end
  end
end
