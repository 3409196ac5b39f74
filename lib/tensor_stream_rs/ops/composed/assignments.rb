# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Changing, listing and initializing variables, on `TensorStream`.
    module Assignments
      # Adds to a variable, and gives its new value.
      def assign_add(ref, value, name:) = Arguments.new(:assign_add).variable(ref).assign_add(value, name:)

      # Subtracts from a variable, and gives its new value.
      def assign_sub(ref, value, name:) = Arguments.new(:assign_sub).variable(ref).assign_sub(value, name:)

      # Overwrites some rows of a variable in place. Of several for one index, the last stays.
      def scatter_update(ref, indices, updates, name:)
        positions, rows = Assignments.rows(Arguments.new(:scatter_update), ref, indices, updates)
        _op(:scatter_update, positions, rows, var_name: ref.name, data_type: ref.data_type, name:)
      end

      # Adds to some rows of a variable. Those for one index add up.
      def scatter_add(ref, indices, updates, name:) = Assignments.descend(:scatter_add, ref, indices, updates, -1, name)

      # Subtracts from some rows of a variable.
      def scatter_sub(ref, indices, updates, name:) = Assignments.descend(:scatter_sub, ref, indices, updates, 1, name)

      # The default graph's variables, or those whose names start with `scope`.
      def global_variables(scope) = TF.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES, scope).dup

      # An op that initializes just these variables.
      def variables_initializer(var_list, name:)
        check = Arguments.new(:variables_initializer)
        check.refuse("var_list must be an Array, not #{var_list.class}") unless var_list.is_a?(Array)
        TF.group(var_list.map { |variable| check.variable(variable).initializer }, name:)
      end

      # Adds any value to one of the default graph's collections.
      def add_to_collection(name, value)
        unless (name in String | Symbol) && name.to_s.valid_encoding?
          Arguments.new(:add_to_collection).refuse("the name must be text, not #{name.inspect[0, 80]}")
        end
        TF.get_default_graph.add_to_collection(name, value)
        nil
      end

      # @api private
      def self.rows(check, ref, indices, updates)
        dims = check.ranked(check.variable(ref), 1.., "the variable").shape.shape
        positions, rows = check.integer(indices, "indices"), check.tensor(Literals.operand_for(ref, updates), "updates")
        TF.check_data_types(ref, rows)
        wanted = dims && positions.shape.shape&.+(dims.drop(1))
        if rows.shape.ndims.eql?(0) || Inference::Dims.agree?(wanted, rows.shape.shape)
          [positions, rows]
        else
          check.refuse("the updates must have shape #{wanted}, not #{rows.shape.shape}")
        end
      end

      # A step of gradient descent, which the engine takes in place and on those rows alone. It is only for floats.
      # @api private
      def self.descend(function, ref, indices, updates, rate, name)
        Composite.build(function, name) do |check|
          positions, given = rows(check, ref, indices, updates)
          shape = ref.shape.known? ? ref.shape.shape : TF._op(:shape, ref)
          unless given.shape.ndims&.positive?
            given = TF.broadcast_to(given, TF.concat([TF._op(:shape, positions), TF.convert_to_tensor(shape)[1..]], 0))
          end
          change = TF._op(:gather_grad, check.numeric(given, "updates"), positions, shape, axis: 0)
          next TF._op(:apply_gradient_descent, ref, Float(rate), change) if Inference::Types.float?(ref.data_type) && !IntegerArrays.variable?(ref)

          TF._op(rate.positive? ? :assign_sub : :assign_add, change, var_name: ref.name, data_type: ref.data_type)
        end
      end
    end
  end
end
