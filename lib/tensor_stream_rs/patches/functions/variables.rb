# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A variable made from a tensor is always float32, any variable has rank 0, and `variable` drops an initializer.
    # Variables of one name are also merged.
    module VariableDeclarations
      def variable(value, name: nil, initializer: nil, graph: nil, dtype: nil, trainable: true, collections: nil)
        Inference::Types.check(dtype)
        dims = nil
        if initializer.is_a?(TensorStream::Initializer)
          dims = value.is_a?(TensorStream::Tensor) ? value.shape.shape : shape_eval(value)
        else
          initializer = TensorStream.convert_to_tensor(initializer.nil? ? value : initializer, dtype: dtype)
        end
        type = dtype || VariableDeclarations.natural(value, initializer)
        name_scope = get_default_graph.get_name_scope
        declaration = Naming::Declaration.new(get_variable_scope)
        variable = declaration.create(type, 0, dims, name:, initializer:, trainable:, name_scope:, collections:)
        IntegerArrays.mark(variable) if dtype.nil? && VariableDeclarations.integer_array?(value)
        variable
      end

      def variable_scope(scope = nil, default_name = nil, reuse: nil, initializer: nil, &block)
        get_default_graph.variable_scopes.open(scope, default_name, reuse:, initializer:, &block)
      end

      def __v_scope_name = get_variable_scope.name.to_s

      # A new variable, typed as `get_variable` types it.
      def self.declare(scope, name, dtype:, shape:, initializer:, **options)
        initializer = TensorStream.convert_to_tensor(initializer, dtype: dtype) unless initializer.is_a?(TensorStream::Initializer)
        type = dtype || (initializer.data_type if initializer.is_a?(TensorStream::Tensor)) || :float32
        Naming::Declaration.new(scope).create(type, nil, shape, name:, initializer:, **options)
      end

      def self.natural(value, initializer)
        return value.data_type if value.is_a?(TensorStream::Tensor)
        return :float32 if integer_array?(value)

        Literals.type(value) || (initializer.is_a?(TensorStream::Tensor) ? initializer.data_type : :float32)
      end

      def self.integer_array?(value)
        IntegerArrays.variable?(value) || (value.is_a?(Array) && Literals.type(value) == :int32)
      end
    end

    # The same for `get_variable`.
    module ScopedVariables
      def get_variable(name, dtype: nil, shape: nil, initializer: nil, trainable: true, collections: nil, validate_shape: false)
        Inference::Types.check(dtype)
        Naming::Declaration.new(self).share(name, dtype:, shape:, collections:) ||
          VariableDeclarations.declare(self, name, dtype:, shape:, initializer:, trainable:, collections:)
      end
    end
  end
end
