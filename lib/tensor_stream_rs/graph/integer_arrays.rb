# frozen_string_literal: true

module TensorStreamRs
  # Tracks variables such as `variable([1, 3])`, made from an Array of Integers with no `dtype:`. TensorStream declares
  # one float32 but stores the Integers, and its programs use it as either, so type checks must let it pass.
  # @api private
  module IntegerArrays
    def self.mark(variable)
      names_in(variable.graph) << variable.name
    end

    # Whether `value` is such a variable.
    def self.variable?(value)
      value.is_a?(TensorStream::Variable) && names_in(value.graph).include?(value.name)
    end

    # Whether the graph has one. If so, any of its float32 tensors may really hold Integers.
    def self.any_in?(graph) = !names_in(graph).empty?

    def self.names_in(graph) = graph.variable_names.integer_arrays
    private_class_method :names_in
  end
end
