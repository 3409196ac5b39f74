# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A variable's initial value, built once for each shape and cast to its type. TensorStream overwrites that value's
    # own type and shape, which converts nothing and corrupts a shared tensor, and draws a new one whenever it is asked.
    module VariableState
      # For a variable that `get_variable` gave again: the first, whose initial value it shares.
      attr_writer :original

      def prepare(*_arguments)
        super
        # The rank is part of a default name, so it is corrected only now.
        @shape = TensorStream::TensorShape.new(Inference::Dims.from(@shape))
        @rank = @shape.rank
        value = @initalizer_tensor
        return unless value.is_a?(TensorStream::Tensor) && value.op.options[:frame] && LoopFrame.current(graph)

        # A variable made in a loop's body exists once, so its initial value is computed outside.
        @initalizer_tensor = LoopFrame.hoist(value.op, "the initial value of #{name}")
      end

      def initializer = assign(initial_value)

      def initial_value=(tensor)
        @initalizer_tensor = tensor
        @initial_values = nil
      end

      # The engine gives the variable's value if it has one by then, so that a copy which is initialized later starts equal.
      def initialized_value
        start = initial_value
        graph.as_default do
          return unconditionally { graph.add_op!(:identity, start, unless_initialized: name, name: "#{name}/initialized_value") }
        end
      end

      def initial_value
        original = @original
        return original.initial_value if original

        dims = Inference::Dims.from(@shape)
        built = (@initial_values ||= {})
        graph.as_default { built[dims] = unconditionally { build_initial_value(dims) } } unless built.key?(dims)
        built[dims]
      end

      def assign(value, name: nil, use_locking: false)
        _op(:assign, checked(assignable(value)), name:, var_name: self.name)
      end

      def assign_add(value, name: nil)
        _op(:assign_add, checked(assignable(value)), data_type:, name:, var_name: self.name)
      end

      def assign_sub(value, name: nil)
        # TensorStream names the op for the variable.
        _op(:assign_sub, checked(assignable(value)), data_type:, name: name || self.name, var_name: self.name)
      end

      private

      # A variable of integers may be given floats. The numerics of each run decide whether it keeps a fraction.
      def checked(value)
        is_float = value.is_a?(TensorStream::Tensor) && Inference::Types.float?(value.data_type)
        TensorStream.check_data_types(self, value) unless is_float && Inference::Types.integer?(data_type)
        value
      end

      # A literal or a native value takes the variable's type, unless that would lose a fraction or high bits.
      def assignable(value)
        is_native = NativeConstant.source?(value)
        if Inference::Types.integer?(data_type)
          (is_native || Inference::Types.integer?(Literals.type(value))) ? Literals.operand_for(self, value) : value
        elsif is_native
          TensorStream.convert_to_tensor(value, dtype: data_type)
        elsif Inference::Types.float?(data_type) && Literals.type(value) && !IntegerArrays.variable?(self)
          Literals.operand_for(self, value)
        else
          value
        end
      end

      # The node outlives the loop body or the control dependencies under which it is first asked for.
      def unconditionally(&block)
        LoopFrame.enter(nil) { graph.get_dependency_scope ? graph.control_dependencies(nil, &block) : yield }
      end

      def build_initial_value(dims)
        source = @initalizer_tensor
        value = source.is_a?(ShapedInitializer) ? source.build(dims, data_type) : source.op
        ShapedInitializer.complete(value, dims, data_type) if source.is_a?(TensorStream::Initializer)
        value = graph.add_op!(:fill, dims, value, name: "#{name}/initial_value") if dims&.any? && dims.all? && value.shape.scalar?
        return value if IntegerArrays.variable?(self) || Inference::Types.same?(value.data_type, data_type)

        graph.add_op!(:cast, value, data_type: data_type, name: "#{name}/initial_value")
      end
    end
  end
end
