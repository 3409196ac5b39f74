# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Turns a node into a {Record}, gathering what TensorStream keeps in other places.
    # @api private
    class Translation
      UNUSED_OPTIONS = %i[
        name internal_name internal __graph source use_locking value shape size pred seed data var_name variables unless_initialized
      ].to_set.freeze
      # The options that may be tensors. The engine gets those as further inputs.
      NUMERIC_OPTIONS = %i[axis dimension keepdims reverse minval maxval mean stddev].freeze

      # The variable's node behind any control dependencies and checks.
      def self.variable_behind(node)
        node = node&.op
        node = node.inputs.first&.op while node && %i[identity check_numerics].include?(node.operation)
        node if node && Traits[node.operation].variable == :read
      end

      def initialize(placement)
        @placement = placement
        @declared = {}.compare_by_identity
      end

      def record(node)
        op = node.operation.to_sym
        common = [:declared, node.data_type, :frame, node.options[:frame]]
        common.push(:observed, true) if node.breakpoint
        feed_shape = node.shape&.shape unless Traits[op].variable == :read || Traits[op].group
        common.push(:feed_shape, feed_shape.map { |size| size.is_a?(Integer) ? size : -1 }) if feed_shape.is_a?(Array)
        return foreign(node, op, common) unless @placement.native?(node)
        return AdjustableConstant.record(node, common) if node.adjustable_value
        return constant(node, common) if op == :const

        inputs, late = inputs(node, op, common.first(4)), tensor_options(node)
        late.each_value { |value| inputs << Record.operand(value, :stack, common.first(4)) }
        own = options(node, op, late)
        own.push(:listed_rows, true) if gathered_rows(node)
        own.push(:tensor_options, late.keys) if late.any?
        WideLiterals.around(node, inputs, common) { |operands, shared| Record.new(op, operands, shared + own) }
      end

      def foreign_inputs(node) = [node.inputs, node.options.values].flatten.grep(TensorStream::Tensor).map(&:op)

      private

      # The engine is told which variables the node writes, so that it keeps other threads' runs away from those.
      def foreign(node, op, common)
        written = variables(node, op) if Traits[op].variable == :assign || Traits[op].updates
        Record.new(nil, foreign_inputs(node), written ? [*common, :variables, written] : common)
      end

      def constant(node, common)
        value = node.options[:value]
        return Record.new(:const, [], common) if value.nil?
        return Record.new(:const, [], [*common, :value, value]) unless holds_tensor?(value)

        Record.new(:stop_gradient, [Record.operand(value, :stack, common.first(4))], common)
      end

      def inputs(node, op, common)
        given = node.inputs
        given = [*given, node.options[:size]] if op == :slice && given.size < 3
        # TensorStream 0.8 put the true branch first, and the predicate among the options.
        given = [node.options[:pred], given[1], given[0]] if op == :cond
        given = given.drop(1) if Traits[op].variable == :assign && given.size > 1 && op != :scatter_update
        gathered_rows(node)&.then { |rows| given = [*given.map { |input| input.equal?(rows) ? rows.inputs[0] : input }, rows.inputs[1]] }
        given = [] if Traits[op].variable == :read
        given.map { |input| Record.operand(input, Traits[op].group ? :no_op : :stack, common) }
      end

      # An optimizer's gradient that is made of the ranks' rows. Their number is not known while planning, so the engine cannot see that it is sparse.
      def gathered_rows(node)
        return unless Traits[node.operation].updates

        node.inputs.find do |input|
          input&.operation == :gather_grad && input.inputs[0].operation == :collective_wait && input.options[:axis].eql?(0)
        end
      end

      def tensor_options(node) = node.options.select { |key, value| NUMERIC_OPTIONS.include?(key) && holds_tensor?(value) }

      def holds_tensor?(value) = value.is_a?(Array) ? value.flatten.any?(TensorStream::Tensor) : value.is_a?(TensorStream::Tensor)

      def options(node, op, late)
        options = []
        node.options.each do |key, value|
          next if value.nil? || late.key?(key) || !key.is_a?(Symbol) || (UNUSED_OPTIONS.include?(key) && op != :while_loop)

          value = value.op.const_value if value.is_a?(TensorStream::Tensor) && value.op.operation == :const
          options.push((key == :variables) ? :carried : key, value) unless key == :name
        end
        options.push(:shape, initial_shape(node)) if node.inputs.first.nil?
        options.concat(Seeds.options(node)) if Traits[op].random
        options.push(:variable_shape, declared_shape(node)) if op == :assign
        options.push(:sample_type, node.inputs.first&.data_type) if op == :encode_png
        variables = variables(node, op)
        variables ? options.push(:variables, variables) : options
      end

      def initial_shape(node)
        shape = node.options[:shape] || node.shape
        shape.is_a?(TensorStream::TensorShape) ? shape.shape : shape
      end

      def variables(node, op)
        if Traits[op].variable == :read
          [variable(node)]
        elsif Traits[op].variable == :assign
          name = node.options[:var_name]
          name ? [named_variable(node.graph, name)] : targets(node, 1)
        elsif (count = Traits[op].updates)
          targets(node, count)
        elsif (name = node.options[:unless_initialized])
          [named_variable(node.graph, name)]
        end
      end

      def named_variable(graph, name) = [Variables.of(graph).handle(name), declared(graph, name)&.data_type&.to_s]

      def targets(node, count)
        node.inputs.first(count).filter_map { |input| Translation.variable_behind(input) }.map { |read| variable(read) }
      end

      def variable(read) = [Variables.of(read.graph).handle(read.options[:var_name] || read.name), read.data_type&.to_s]

      # An empty shape is a placeholder for one that is not known yet.
      def declared_shape(node)
        shape = declared(node.graph, node.options[:var_name])&.shape&.shape
        shape if shape&.all? { |size| size.is_a?(Integer) && size > 0 }
      end

      def declared(graph, name)
        @declared[graph] = Variables.declared(graph) unless @declared[graph]&.key?(name)
        @declared.fetch(graph)[name]
      end
    end
  end
end
