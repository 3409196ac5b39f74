# frozen_string_literal: true

module TensorStreamRs
  # Reads and writes a variable's value with no op.
  # @api private
  module VariableValues
    # @return [Boolean] whether it has a value
    def initialized? = Variables.of(graph).key?(name)

    # Sets its value, as TensorFlow's `load` does.
    # @param value [Tensor, Array, Numo::NArray, Object]
    # @return [void]
    def load(value, _session = nil)
      tensor = Tensor.new(value, dtype: Inference::Types.canonical(data_type))
      unless Inference::Dims.agree?(shape.shape, tensor.shape)
        raise TensorStream::ValueError, "variable #{name} has shape #{shape.shape}, not #{tensor.shape}"
      end

      Variables.of(graph).replace({name => (graph.numerics == :ruby && Inference::Types.float?(data_type)) ? Tensor.new(value, dtype: :float64) : tensor})
      nil
    end

    TensorStream::Variable.include(self)
  end
end
