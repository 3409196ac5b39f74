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

        # What to feed to an input. A cast to an integer type would wrap 300 to 44, or drop a fraction, so it is checked.
        def feed(name, value, type)
          return value if !Inference::Types.integer?(type) || (value.is_a?(Tensor) && value.dtype == type)

          integers(value, type) || refuse("the input #{name} is #{type}, which cannot hold the numbers given")
        end

        private

        # nil if any number would change.
        def integers(value, type)
          exact = Tensor.new(value, dtype: :float64)
          converted = Tensor.new(value, dtype: type)
          converted if converted.cast(:float64) == exact
        end

        def tensor(port, value)
          tensor = value.is_a?(TensorStream::Tensor) ? value : constant(port, value)
          refuse "the input #{port.name} is in another graph" unless tensor.graph.equal?(TensorStream.get_default_graph)
          unless Inference::Types.same?(tensor.data_type, port.type)
            refuse "the input #{port.name} must be #{port.type}, not #{tensor.data_type}"
          end
          return tensor if Inference::Dims.agree?(Inference::Dims.from(port.shape), tensor.shape.shape)

          refuse "the input #{port.name} must have shape #{port.shape}, not #{tensor.shape.shape}"
        end

        def constant(port, value)
          checked = feed(port.name, value, port.type)
          NativeConstant.new(Tensor.new(checked, dtype: port.type))
        end

        def refuse(problem) = raise(TensorStream::ValueError, problem)
      end
    end
  end
end
