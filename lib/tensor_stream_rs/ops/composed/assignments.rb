# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Changing, listing and initializing variables, on `TensorStream`.
    module Assignments
      # Adds to a variable, and gives its new value.
      def assign_add(ref, value, name:)
        Arguments.new(:assign_add).variable(ref).assign_add(value, name:)
      end

      # Subtracts from a variable, and gives its new value.
      def assign_sub(ref, value, name:)
        Arguments.new(:assign_sub).variable(ref).assign_sub(value, name:)
      end

      # Overwrites some rows of a variable in place. Of several for one index, the last stays.
      def scatter_update(ref, indices, updates, name:)
        positions, rows = Assignments.indices_and_rows(Arguments.new(:scatter_update), ref, indices, updates)
        _op(:scatter_update, positions, rows, var_name: ref.name, data_type: ref.data_type, name:)
      end

      # Adds to some rows of a variable. Those for one index add up.
      def scatter_add(ref, indices, updates, name:)
        Composite.build(:scatter_add, name) do |check|
          Assignments.change_rows(check, ref, indices, updates, subtract: false)
        end
      end

      # Subtracts from some rows of a variable.
      def scatter_sub(ref, indices, updates, name:)
        Composite.build(:scatter_sub, name) do |check|
          Assignments.change_rows(check, ref, indices, updates, subtract: true)
        end
      end

      # The default graph's variables, or those whose names start with `scope`.
      def global_variables(scope)
        TF.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES, scope).dup
      end

      # An op that initializes just these variables.
      def variables_initializer(var_list, name:)
        check = Arguments.new(:variables_initializer)
        check.refuse("var_list must be an Array, not #{var_list.class}") unless var_list.is_a?(Array)

        initializers = var_list.map { |variable| check.variable(variable).initializer }
        TF.group(initializers, name:)
      end

      # Adds any value to one of the default graph's collections.
      def add_to_collection(name, value)
        unless (name in String | Symbol) && name.to_s.valid_encoding?
          Arguments.new(:add_to_collection).refuse("the name must be text, not #{name.inspect[0, 80]}")
        end

        TF.get_default_graph.add_to_collection(name, value)
        nil
      end

      # The indices and the updates of a scatter, as tensors. The updates are a row for each index, or one scalar.
      # @api private
      def self.indices_and_rows(check, ref, indices, updates)
        variable_dims = check.ranked(check.variable(ref), 1.., "the variable").shape.shape
        positions = check.integer(indices, "indices")
        rows = check.tensor(Literals.operand_for(ref, updates), "updates")
        TF.check_data_types(ref, rows)

        index_dims = positions.shape.shape
        wanted = index_dims + variable_dims.drop(1) if index_dims && variable_dims
        unless rows.shape.ndims.eql?(0) || Dims.agree?(wanted, rows.shape.shape)
          check.refuse("the updates must have shape #{wanted}, not #{rows.shape.shape}")
        end
        [positions, rows]
      end

      # Adds to some rows of a variable, or subtracts from them.
      # @api private
      def self.change_rows(check, ref, indices, updates, subtract:)
        positions, rows = indices_and_rows(check, ref, indices, updates)
        shape = ref.shape.known? ? ref.shape.shape : TF._op(:shape, ref)
        rows = broadcast_to_rows(rows, positions, shape) unless rows.shape.ndims&.positive?
        change = TF._op(:gather_grad, check.numeric(rows, "updates"), positions, shape, axis: 0)

        if Types.float?(ref.data_type) && !IntegerArrays.variable?(ref)
          # The engine takes a step of gradient descent in place, and on the scattered rows alone.
          learning_rate = subtract ? 1.0 : -1.0
          TF._op(:apply_gradient_descent, ref, learning_rate, change)
        else
          TF._op(subtract ? :assign_sub : :assign_add, change, var_name: ref.name, data_type: ref.data_type)
        end
      end

      # @api private
      def self.broadcast_to_rows(value, positions, variable_shape)
        index_shape = TF._op(:shape, positions)
        row_shape = TF.convert_to_tensor(variable_shape)[1..]
        TF.broadcast_to(value, TF.concat([index_shape, row_shape], 0))
      end
    end
  end
end
