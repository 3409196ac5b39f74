# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's variables: declaring, reading, assigning, updating and saving them.
    # @api private
    module State
      Inference.define(:variable, :variable_v2, variable: :read, outside_loops: true) { |op| op.declared(op.options[:shape]) }
      Traits.define :variable_v2, routing: true
      Gradients.non_differentiable :variable, :variable_v2

      Inference.define(:assign, variable: :assign) { |op| op.dims(0) }
      Inference.define :assign_add, :assign_sub, variable: :assign
      Inference.define :scatter_update, variable: :assign, type: Inference::Types::REQUESTED
      Gradients.unsupported :assign, :assign_add, :assign_sub, :scatter_update

      {
        apply_gradient_descent: 1, apply_momentum: 2, apply_adagrad: 2, apply_adadelta: 3, apply_adam: 3, apply_adam_w: 3,
        apply_rms_prop: 3, apply_centered_rms_prop: 4
      }.each do |update, variables|
        Inference.define(update, updates: variables) { |op| op.dims(0) }
        Gradients.unsupported update
      end

      Inference.define :save_ts, :save_v2, :restore_ts, :restore_v2
      Gradients.unsupported :save_ts, :save_v2, :restore_ts, :restore_v2

      # A variable made from a tensor is always float32, any variable has rank 0, and `variable` drops an initializer.
      # Variables of one name are also merged.
      module Declarations
        def variable(value, name: nil, initializer: nil, graph: nil, dtype: nil, trainable: true, collections: nil)
          Inference::Types.check(dtype)
          dims = nil
          if initializer.is_a?(TensorStream::Initializer)
            dims = value.is_a?(TensorStream::Tensor) ? value.shape.shape : shape_eval(value)
          else
            initializer = TensorStream.convert_to_tensor(initializer.nil? ? value : initializer, dtype: dtype)
          end
          type = dtype || Declarations.natural(value, initializer)
          name_scope = get_default_graph.get_name_scope
          Naming::Declaration.new(get_variable_scope).create(type, 0, dims, name:, initializer:, trainable:, name_scope:, collections:).tap do |variable|
            variable.op.loosely_typed = dtype.nil? && Declarations.loose?(value, type)
          end
        end

        def variable_scope(scope = nil, default_name = nil, reuse: nil, initializer: nil, &block)
          get_default_graph.variable_scopes.open(scope, default_name, reuse:, initializer:, &block)
        end

        def __v_scope_name = get_variable_scope.name.to_s

        # A new variable, typed as `get_variable` types it.
        def self.declare(scope, name, dtype:, shape:, initializer:, **options)
          initializer = TensorStream.convert_to_tensor(initializer, dtype: dtype) unless initializer.is_a?(TensorStream::Initializer)
          type = dtype || (initializer.data_type if initializer.is_a?(TensorStream::Tensor)) || :float32
          Naming::Declaration.new(scope).create(type, nil, shape, name:, initializer:, **options).tap do |variable|
            variable.op.loosely_typed = dtype.nil? && variable.data_type != :float32
          end
        end

        def self.natural(value, initializer)
          return value.data_type if value.is_a?(TensorStream::Tensor)

          type = Literals.type(value)
          return :float32 if value.is_a?(Array) && type == :int32

          type || (initializer.is_a?(TensorStream::Tensor) ? initializer.data_type : :float32)
        end

        # An Array of Integers makes a float32 variable that holds Integers, and programs use it as either.
        def self.loose?(value, type)
          return Literals.type(value) == :int32 || type != :float32 if value.is_a?(Array)

          Literals.loose?(value) ||
            type != ((value.is_a?(Integer) || value.is_a?(String)) ? TensorStream::Tensor.detect_type(value) : :float32)
        end

        TensorStream::Utils.prepend(self)
      end

      # The same for `get_variable`.
      module Scopes
        def get_variable(name, dtype: nil, shape: nil, initializer: nil, trainable: true, collections: nil, validate_shape: false)
          Inference::Types.check(dtype)
          Naming::Declaration.new(self).share(name, dtype:, shape:, collections:) ||
            Declarations.declare(self, name, dtype:, shape:, initializer:, trainable:, collections:)
        end

        TensorStream::VariableScope.prepend(self)
      end

      # `random_uniform_initializer` drops its bounds, and `constant_initializer` rounds its value to float32 and
      # repeats a whole Array in every place. All of them ignore a misspelt type.
      module HostInitializers
        def constant_initializer(value, dtype: nil, verify_shape: false)
          HostInitializers.typed(dtype) { ConstantInitializer.new(value, dtype) }
        end

        def random_uniform_initializer(minval: 0, maxval: 1, seed: nil, dtype: nil)
          HostInitializers.typed(dtype) do
            TensorStream::Initializer.new(-> { _op(:random_uniform, minval: minval, maxval: maxval, seed: seed, data_type: dtype) })
          end
        end

        def zeros_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

        def ones_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

        def glorot_uniform_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

        def self.typed(dtype)
          Inference::Types.check(dtype)
          yield
        end

        TensorStream::Ops.prepend(self)
      end
    end
  end
end
