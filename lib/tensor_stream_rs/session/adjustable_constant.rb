# frozen_string_literal: true

module TensorStreamRs
  # A constant whose number may change between runs, such as a learning rate. To the graph, its files and the Ruby
  # evaluator it is an ordinary constant. The engine reads it from a variable that is in no collection, so a change
  # keeps every plan.
  # @api private
  module AdjustableConstant
    # Makes `node` a scalar constant of that value. Only the first call for a node drops the graph's plans.
    # @param value [Float]
    def self.set(node, value, type)
      variable = node.adjustable_value || Native::Variable.new(node.name)
      variable.store(value)
      node.options[:value] = value
      return if node.adjustable_value

      node.options.merge!(data_type: type, shape: [])
      node.adjustable_value = variable
      redefine(node, :const, [], type)
    end

    # Makes `node` pass on the value of `source`.
    # @param source [TensorStream::Tensor]
    def self.forward(node, source)
      return if node.inputs.first.equal?(source.op)

      node.options.reject! { |key, _| %i[value data_type shape].include?(key) }
      node.adjustable_value = nil
      redefine(node, :identity, [source.op], source.data_type)
    end

    def self.redefine(node, operation, inputs, type)
      node.operation = operation
      node.inputs = inputs
      node.data_type = type
      node.is_const = false
      Inference.refresh(node)
    end
    private_class_method :redefine
  end
end
