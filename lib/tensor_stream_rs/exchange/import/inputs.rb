# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Checks the tensors that a user connects to a model.
    module Inputs
      class << self
        # @return [Hash{String => TensorStream::Tensor}]
        def check(body, given)
          refuse "inputs must be a Hash of names and tensors, not a #{given.class}" unless given.is_a?(Hash)

          given.to_h do |name, value|
            port = body.inputs.find { |input| input.name == name.to_s }
            refuse "the model has no input named #{name}; it takes #{(body.inputs.map(&:name) - body.weights.keys).join(", ")}" unless port

            [port.name, port.type.is_a?(Symbol) ? tensor(port, value) : value]
          end
        end

        private

        def tensor(port, value)
          tensor = value.is_a?(TensorStream::Tensor) ? value : NativeConstant.new(Tensor.new(value, dtype: port.type))
          refuse "the input #{port.name} is in another graph" unless tensor.graph.equal?(TensorStream.get_default_graph)
          unless Inference::Types.same?(tensor.data_type, port.type)
            refuse "the input #{port.name} must be #{port.type}, not #{tensor.data_type}"
          end
          return tensor if Inference::Dims.agree?(Inference::Dims.from(port.shape), tensor.shape.shape)

          refuse "the input #{port.name} must have shape #{port.shape}, not #{tensor.shape.shape}"
        end

        def refuse(problem) = raise(TensorStream::ValueError, problem)
      end
    end
  end
end
