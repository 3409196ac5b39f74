# frozen_string_literal: true

module TensorStreamRs
  # The one kind of tensor whose declared type is not to be trusted. `variable([1, 3])`, with no `dtype:`, is declared
  # float32 but holds Integers, and TensorStream's programs use it as either.
  # @api private
  module IntegerArrays
    def self.mark(variable) = variable.graph.variable_names.integer_arrays << variable.name

    # Whether `value` is such a variable.
    def self.variable?(value)
      value.is_a?(TensorStream::Variable) && value.graph.variable_names.integer_arrays.include?(value.name)
    end

    # If so, any float32 tensor of the graph may hold Integers that came from one.
    def self.any_in?(graph) = !graph.variable_names.integer_arrays.empty?
  end
end
