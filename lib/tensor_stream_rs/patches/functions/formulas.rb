# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `to_math` leaves out constants, placeholders, variables and most functions, and spells out every path upstream.
    module Formulas
      # @param name_only [Boolean] whether even small constants are given by name
      # @return [String] such as "((x * 2.0) + b)"
      def to_math(name_only = false, max_depth = 99, _depth = 0)
        Writer.new(name_only).formula(op, max_depth)
      end

      # Writes one formula.
      class Writer
        INFIX = {
          add: "+", sub: "-", mul: "*", div: "/", real_div: "/", mod: "%", pow: "**",
          less: "<", less_equal: "<=", greater: ">", greater_equal: ">=", equal: "==", not_equal: "!=",
          logical_and: "&", logical_or: "|"
        }.freeze
        # Any further ops are given by name, as a formula doubles with each value that is used twice.
        MOST_OPS = 200
        # A constant with more elements is given by name.
        MOST_ELEMENTS = 8

        def initialize(name_only)
          @name_only = name_only
          @op_count = 0
        end

        def formula(tensor, depth_left)
          return tensor.inspect unless tensor.is_a?(TensorStream::Tensor)

          node = tensor.op
          inputs = Array(node.inputs).compact
          return leaf(node) if inputs.empty? || depth_left <= 0

          @op_count += 1
          return leaf(node) if @op_count > MOST_OPS

          operands = inputs.flatten.map { |input| formula(input, depth_left - 1) }
          application(node, operands)
        end

        private

        def application(node, operands)
          operator = INFIX[node.operation]
          return "(#{operands.join(" #{operator} ")})" if operator

          case node.operation
          when :negate then "-#{operands[0]}"
          when :index then "#{operands[0]}[#{operands[1]}]"
          when :composite then operands.fetch(0)
          else
            arguments = [*node.options[:var_name], *operands]
            "#{node.operation}(#{arguments.join(", ")})"
          end
        end

        def leaf(node)
          return node.const_value.inspect if !@name_only && small_constant?(node)

          variable_name = node.options[:var_name] if Traits[node.operation].variable == :read
          variable_name || node.name
        end

        def small_constant?(node)
          return false unless node.operation == :const

          size = node.shape.num_elements
          !size.nil? && size <= MOST_ELEMENTS
        end
      end
      private_constant :Writer
    end
  end
end
