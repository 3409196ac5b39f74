# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Each of these would inspect every node of its graph, and so would any NoMethodError about it.
    module Descriptions
      {
        TensorStream::Graph => ->(graph) { "#{graph.node_keys.size} nodes, #{graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).size} variables" },
        TensorStream::Session => ->(session) { [*session.evaluator_names, *("closed" if session.closed?)].join(", ") },
        TensorStream::Train::Optimizer => lambda do |optimizer|
          [optimizer.name, *optimizer.instance_variable_get(:@learning_rate)&.then { |rate| "learning rate #{rate}" }].join(", ")
        end,
        TensorStream::Train::Saver => ->(saver) { "#{saver.variable_names.size} variables" },
        TensorStream::VariableScope => ->(scope) { scope.name.to_s.inspect },
        TensorStream::Initializer => ->(_) { "initializer" }
      }.each { |owner, summary| owner.define_method(:inspect) { "#<#{self.class} #{summary.call(self)}>" } } # steep:ignore NoMethod
    end

    # `to_math` leaves out constants, placeholders, variables and most functions, and spells out every path upstream.
    module Formulas
      INFIX = {
        add: "+", sub: "-", mul: "*", div: "/", real_div: "/", mod: "%", pow: "**", less: "<", less_equal: "<=", greater: ">",
        greater_equal: ">=", equal: "==", not_equal: "!=", logical_and: "&", logical_or: "|"
      }.freeze
      # Any further ops are given by name, as a formula doubles with each value that is used twice.
      MOST_OPS = 200

      def to_math(name_only = false, max_depth = 99, _depth = 0) = Formulas.of(op, name_only, max_depth, [])

      def self.of(node, name_only, depth, written)
        return node.inspect unless node.is_a?(TensorStream::Tensor)

        inputs = Array(node.op.inputs).compact
        return leaf(node.op, name_only) if inputs.empty? || depth <= 0 || written.push(node).size > MOST_OPS

        operands = inputs.flatten.map { |input| of(input, name_only, depth - 1, written) }
        case node.op.operation
        when *INFIX.keys then "(#{operands.join(" #{INFIX[node.op.operation]} ")})"
        when :negate then "-#{operands[0]}"
        when :index then "#{operands[0]}[#{operands[1]}]"
        when :composite then operands.fetch(0)
        else "#{node.op.operation}(#{[*node.op.options[:var_name], *operands].join(", ")})"
        end
      end

      def self.leaf(node, name_only)
        small = node.operation == :const && !name_only && node.shape.num_elements&.<=(8)
        small ? node.const_value.inspect : (node.options[:var_name] if Traits[node.operation].variable == :read) || node.name
      end

      TensorStream::Tensor.prepend(self)
      [TensorStream::Operation, TensorStream::Variable].each { |owner| owner.remove_method(:to_math) }
    end
  end
end
