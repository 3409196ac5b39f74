# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Turns a node into a {Record}, gathering what TensorStream keeps in other places.
    # @api private
    class Translation
      # The variable's node behind any control dependencies and checks.
      def self.variable_behind(node)
        node = node&.op
        node = node.inputs.first&.op while node && %i[identity check_numerics].include?(node.operation)
        node if node && Traits[node.operation].variable == :read
      end

      def initialize(placement)
        @placement = placement
        @variables = VariableOptions.new
      end

      def record(node)
        return ruby_op(node) unless @placement.native?(node)
        return adjustable_constant(node) if node.adjustable_value
        return constant(node) if node.operation.to_sym == :const

        native_op(node)
      end

      # The nodes whose values a node gets when Ruby runs it.
      def foreign_inputs(node) = [node.inputs, node.options.values].flatten.grep(TensorStream::Tensor).map(&:op)

      private

      # The engine is told which variables the node writes, so that it keeps other threads' runs away from those.
      def ruby_op(node)
        options = NodeOptions.for_result(node)
        written = @variables.written_by(node)
        options[:variables] = written if written
        Record.new(nil, foreign_inputs(node), options)
      end

      def adjustable_constant(node)
        options = NodeOptions.for_result(node)
        options[:variables] = [[node.adjustable_value, node.data_type.to_s]]
        Record.new(:variable_v2, [], options)
      end

      def constant(node)
        options = NodeOptions.for_result(node)
        value = node.options[:value]
        if NodeOptions.holds_tensor?(value)
          return Record.new(:stop_gradient, [Record.operand(value, :stack, NodeOptions.for_helper(node))], options)
        end

        options[:value] = value unless value.nil?
        Record.new(:const, [], options)
      end

      def native_op(node)
        op = node.operation.to_sym
        tensor_options = NodeOptions.tensor_valued(node)
        options = NodeOptions.for_op(node, tensor_options)
        variables = @variables.of(node)
        options.merge!(variables) if variables

        values = input_values(node, op)
        if (gradient = listed_gradient(node))
          values = as_rows_and_indices(values, gradient)
          options[:listed_rows] = true
        end

        helper_options = NodeOptions.for_helper(node)
        joiner = Traits[op].group ? :no_op : :stack
        inputs = values.map { |value| Record.operand(value, joiner, helper_options) }
        tensor_options.each_value { |value| inputs << Record.operand(value, :stack, helper_options) }
        return WideLiterals.record(node, inputs, options) if WideLiterals.among?(node, inputs)

        Record.new(op, inputs, NodeOptions.for_result(node).merge!(options))
      end

      # The node's inputs, as the engine's op takes them.
      def input_values(node, op)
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

      # An optimizer's gradient that is marked as a list of rows. Their number may not be known while planning, so the
      # engine cannot see for itself that it is sparse.
      def listed_gradient(node)
        return unless Traits[node.operation].updates

        node.inputs.find { |input| input&.operation == :gather_grad && input.options[:listed] }
      end

      # The rows take the gradient's place, and their indices come last.
      def as_rows_and_indices(values, gradient)
        rows, indices = gradient.inputs
        [*values.map { |value| value.equal?(gradient) ? rows : value }, indices]
      end
    end
  end
end
