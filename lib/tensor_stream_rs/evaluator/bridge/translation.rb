# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Turns a node into a {Record}. TensorStream keeps some of an op's arguments in odd places, such as tensors among
    # the options; this puts them where the engine's op expects them.
    # @api private
    class Translation
      # Control dependencies and `add_check_numerics_ops` wrap a node in these.
      WRAPPERS = %i[identity check_numerics].freeze

      # @return [TensorStream::Operation, nil] the read of a variable that `tensor` is, or wraps
      def self.variable_behind(tensor)
        node = tensor&.op
        node = node.inputs.first&.op while node && WRAPPERS.include?(node.operation)
        node if node && Traits[node.operation].variable == :read
      end

      def initialize(placement)
        @placement = placement
        @variable_options = VariableOptions.new
      end

      def record(node)
        return ruby_op(node) unless @placement.native?(node)
        return adjustable_constant(node) if node.adjustable_value
        return constant(node) if node.operation.to_sym == :const

        native_op(node)
      end

      # An op that Ruby runs gets the value of every tensor among its inputs and options.
      def ruby_op_inputs(node)
        arguments = [node.inputs, node.options.values].flatten
        arguments.grep(TensorStream::Tensor).map(&:op)
      end

      private

      # The engine is told which variables the node writes, so that it keeps other threads' runs away from those.
      def ruby_op(node)
        options = NodeOptions.for_result(node)
        written = @variable_options.written_by(node)
        options[:variables] = written if written
        Record.new(nil, ruby_op_inputs(node), options)
      end

      # The engine reads it as a variable, so that a new learning rate needs no new plan.
      def adjustable_constant(node)
        options = NodeOptions.for_result(node)
        options[:variables] = [[node.adjustable_value, node.data_type.to_s]]
        Record.new(:variable_v2, [], options)
      end

      def constant(node)
        options = NodeOptions.for_result(node)
        value = node.options[:value]
        if NodeOptions.holds_tensor?(value)
          # A "constant" such as `constant([x, y])` is really a stack.
          stacked = Record.input_for(value, :stack, NodeOptions.for_helper(node))
          return Record.new(:stop_gradient, [stacked], options)
        end

        options[:value] = value unless value.nil?
        Record.new(:const, [], options)
      end

      def native_op(node)
        op = node.operation.to_sym
        tensor_options = NodeOptions.tensor_valued(node)
        options = NodeOptions.for_op(node, tensor_options)
        variable_options = @variable_options.of(node)
        options.merge!(variable_options) if variable_options

        arguments = positional_arguments(node, op)
        if (gradient = sparse_gradient(node))
          arguments = with_rows_and_indices(arguments, gradient)
          options[:listed_rows] = true
        end

        inputs = record_inputs(node, arguments, tensor_options)
        return WideLiterals.record(node, inputs, options) if WideLiterals.among?(node, inputs)

        Record.new(op, inputs, NodeOptions.for_result(node).merge!(options))
      end

      # Options that are tensors follow the op's own arguments.
      def record_inputs(node, arguments, tensor_options)
        helper_options = NodeOptions.for_helper(node)
        joining_op = Traits[node.operation.to_sym].group ? :no_op : :stack
        inputs = arguments.map { |value| Record.input_for(value, joining_op, helper_options) }
        tensor_options.each_value { |value| inputs << Record.input_for(value, :stack, helper_options) }
        inputs
      end

      # The node's inputs, in the order that the engine's op takes them.
      def positional_arguments(node, op)
        inputs = node.inputs
        variable_use = Traits[op].variable
        if op == :slice && inputs.size < 3
          [*inputs, node.options[:size]]
        elsif op == :cond
          # TensorStream 0.8 put the true branch first, and the predicate among the options.
          [node.options[:pred], inputs[1], inputs[0]]
        elsif variable_use == :read
          []
        elsif variable_use == :assign && inputs.size > 1 && op != :scatter_update
          # A graph file may give the variable as the first input.
          inputs.drop(1)
        else
          inputs
        end
      end

      # The gradient of an optimizer's update, if it is marked as a list of rows. Their number may not be known while
      # planning, so the engine cannot see for itself that the gradient is sparse.
      def sparse_gradient(node)
        return unless Traits[node.operation].updates

        node.inputs.find { |input| input&.operation == :gather_grad && input.options[:listed] }
      end

      # The rows take the gradient's place, and their indices come last.
      def with_rows_and_indices(arguments, gradient)
        rows, indices = gradient.inputs
        replaced = arguments.map { |value| value.equal?(gradient) ? rows : value }
        [*replaced, indices]
      end
    end
  end
end
