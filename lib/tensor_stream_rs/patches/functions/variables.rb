# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # In TensorStream a variable made from a tensor is always float32, any variable has rank 0, and `variable` drops an
    # initializer. Two variables of one name are silently merged, and variable scopes do not nest.
    module VariableDeclarations
      def variable(value, name: nil, initializer: nil, graph: nil, dtype: nil, trainable: true, collections: nil)
        Inference::Types.check(dtype)
        if initializer.is_a?(TensorStream::Initializer)
          # The value then gives only the shape.
          dims = value.is_a?(TensorStream::Tensor) ? value.shape.shape : shape_eval(value)
        else
          initializer = TensorStream.convert_to_tensor(initializer.nil? ? value : initializer, dtype:)
        end

        type = dtype || VariableDeclarations.default_type(value, initializer)
        name_scope = get_default_graph.get_name_scope
        declaration = Naming::Declaration.new(get_variable_scope)
        variable = declaration.create(type, 0, dims, name:, initializer:, trainable:, name_scope:, collections:)
        IntegerArrays.mark(variable) if dtype.nil? && VariableDeclarations.integer_array?(value)
        variable
      end

      def variable_scope(scope = nil, default_name = nil, reuse: nil, initializer: nil, &block)
        get_default_graph.variable_scopes.open(scope, default_name, reuse:, initializer:, &block)
      end

      # TensorStream joins the names of all open scopes here. A scope's name now has the outer ones in it already.
      def __v_scope_name = get_variable_scope.name.to_s

      class << self
        # A new variable, typed as `get_variable` types it.
        def declare(scope, name, dtype:, shape:, initializer:, **options)
          unless initializer.is_a?(TensorStream::Initializer)
            initializer = TensorStream.convert_to_tensor(initializer, dtype:)
          end
          type = dtype || initializer_type(initializer)
          Naming::Declaration.new(scope).create(type, nil, shape, name:, initializer:, **options)
        end

        # The type that `variable` chooses when it is given no `dtype:`.
        def default_type(value, initializer)
          return value.data_type if value.is_a?(TensorStream::Tensor)
          return :float32 if integer_array?(value)

          Literals.type(value) || initializer_type(initializer)
        end

        # Whether a variable made from `value` is one of the {IntegerArrays}.
        def integer_array?(value)
          IntegerArrays.variable?(value) || (value.is_a?(Array) && Literals.type(value) == :int32)
        end

        private

        def initializer_type(initializer)
          type = initializer.data_type if initializer.is_a?(TensorStream::Tensor)
          type || :float32
        end
      end
    end

    # `get_variable` has the same faults, and shares a variable of the same name whether or not `reuse` is on.
    module ScopedVariables
      def get_variable(
        name, dtype: nil, shape: nil, initializer: nil, trainable: true, collections: nil, validate_shape: false
      )
        Inference::Types.check(dtype)
        shared = Naming::Declaration.new(self).share(name, dtype:, shape:, collections:)
        shared || VariableDeclarations.declare(self, name, dtype:, shape:, initializer:, trainable:, collections:)
      end
    end
  end
end
