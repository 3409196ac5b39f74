# frozen_string_literal: true

module TensorStreamRs
  module Host
    # A variable writes its own type and shape over those of its initial value, which converts nothing, corrupts a
    # tensor that is also used elsewhere, and is lost when the graph is saved. It also builds a new initial value, with
    # other random numbers, each time that it is asked.
    module InitialValues
      # For a variable that `get_variable` gave again: the first, whose initial value it shares.
      attr_writer :original

      def initializer = assign(initialized_value)

      def initial_value=(tensor)
        @initalizer_tensor = tensor
        @initial_values = nil
      end

      def initialized_value
        return @original.initialized_value if @original

        dims = Inference::Dims.from(@shape)
        built = (@initial_values ||= {})
        graph.as_default { built[dims] = unconditionally { build_initial_value(dims) } } unless built.key?(dims)
        built[dims]
      end

      # Tells an op that has no shape input what to make. Under control dependencies it is behind an identity.
      def self.complete(node, dims, type)
        if node.operation == :identity
          complete(node.inputs.first, dims, type)
        elsif node.inputs.first.nil? && !%i[const placeholder variable_v2].include?(node.operation)
          node.options.merge!(shape: dims, data_type: type)
        else
          return
        end
        node.data_type = node.set_data_type(node.options[:data_type])
        Inference.refresh(node)
      end

      private

      # The node outlives the loop body or the control dependencies under which it is first asked for.
      def unconditionally(&block)
        Ops::Loops::Frame.enter(nil) { graph.get_dependency_scope ? graph.control_dependencies(nil, &block) : yield }
      end

      def build_initial_value(dims)
        source = @initalizer_tensor
        value = source.is_a?(Initializers::Constant) ? source.build(dims, data_type) : source.op
        InitialValues.complete(value, dims, data_type) if source.is_a?(TensorStream::Initializer)
        value = graph.add_op!(:fill, dims, value, name: "#{name}/initial_value") if dims&.any? && dims.all? && value.shape.scalar?
        # A loosely typed variable had no `dtype:`, and holds its initial value as it is.
        return value if Inference::Types.loose?(self) || Inference::Types.same?(value.data_type, data_type)

        graph.add_op!(:cast, value, data_type: data_type, name: "#{name}/initial_value")
      end

      TensorStream::Variable.prepend(self)
    end
  end
end
