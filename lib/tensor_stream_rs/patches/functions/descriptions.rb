# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Ruby's own `inspect` of these objects would print every node of a graph, as would any NoMethodError about one.
    module Inspection
      def inspect = "#<#{self.class} #{Inspection.summary(self)}>"

      def self.summary(object)
        case object
        when TensorStream::Graph
          variables = object.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
          "#{object.node_keys.size} nodes, #{variables.size} variables"
        when TensorStream::Session
          [*object.evaluator_names, *("closed" if object.closed?)].join(", ")
        when TensorStream::Train::Optimizer
          rate = object.instance_variable_get(:@learning_rate)
          [object.name, *("learning rate #{rate}" if rate)].join(", ")
        when TensorStream::Train::Saver then "#{object.variable_names.size} variables"
        when TensorStream::VariableScope then object.name.to_s.inspect
        else "initializer"
        end
      end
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
    end
  end
end
