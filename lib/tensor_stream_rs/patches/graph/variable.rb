# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream overwrites the type and shape of a variable's initial value, which converts nothing and corrupts a
    # shared tensor. It also draws a new random value whenever it is asked for one. Here the initial value is built once
    # for each shape that the variable has, and is cast to its type.
    #
    # `@initalizer_tensor` is TensorStream's own spelling. It holds a tensor or an Initializer.
    module InitialValues
      # For a variable that `get_variable` gave again: the first, whose initial value it shares.
      attr_writer :original

      def prepare(*_arguments)
        super
        # The rank is part of a default name, so it is corrected only now.
        @shape = TensorStream::TensorShape.new(Inference::Dims.from(@shape))
        @rank = @shape.rank

        # A variable made in a loop's body exists once, so its initial value is computed outside.
        value = @initalizer_tensor
        return unless value.is_a?(TensorStream::Tensor) && value.op.options[:frame] && LoopFrame.current(graph)

        @initalizer_tensor = LoopFrame.hoist(value.op, "the initial value of #{name}")
      end

      def initializer = assign(initial_value)

      def initial_value
        original = @original
        return original.initial_value if original

        dims = Inference::Dims.from(@shape)
        by_shape = (@initial_values ||= {})
        by_shape[dims] ||= at_top_level { build_initial_value(dims) }
      end

      def initial_value=(tensor)
        @initalizer_tensor = tensor
        @initial_values = nil
      end

      # The variable's value if it has one when this runs, or else its initial value. So another variable that is
      # initialized from this starts equal to it.
      def initialized_value
        fallback = initial_value
        at_top_level { graph.add_op!(:identity, fallback, unless_initialized: name, name: "#{name}/initialized_value") }
      end

      private

      # Builds in the variable's own graph, outside any loop or control dependencies. The node is used again after the
      # block in which it was first asked for has ended.
      def at_top_level(&block)
        graph.as_default do
          LoopFrame.enter(nil) do
            return graph.get_dependency_scope ? graph.control_dependencies(nil, &block) : yield
          end
        end
      end

      def build_initial_value(dims)
        source = @initalizer_tensor
        value = source.is_a?(ShapedInitializer) ? source.build(dims, data_type) : source.op
        ShapedInitializer.complete(value, dims, data_type) if source.is_a?(TensorStream::Initializer)

        node_name = "#{name}/initial_value"
        is_known_array = dims&.any? && dims.all?
        value = graph.add_op!(:fill, dims, value, name: node_name) if is_known_array && value.shape.scalar?
        return value if IntegerArrays.variable?(self) || Inference::Types.same?(value.data_type, data_type)

        graph.add_op!(:cast, value, data_type:, name: node_name)
      end
    end

    # TensorStream's assignments take no native values, round a literal to float32 whatever the variable's type, and
    # refuse floats for a variable of integers.
    module VariableAssignments
      def assign(value, name: nil, use_locking: false)
        _op(:assign, assignable(value), name:, var_name: self.name)
      end

      def assign_add(value, name: nil)
        _op(:assign_add, assignable(value), data_type:, name:, var_name: self.name)
      end

      def assign_sub(value, name: nil)
        # By default TensorStream names this op for the variable.
        _op(:assign_sub, assignable(value), data_type:, name: name || self.name, var_name: self.name)
      end

      private

      # A variable of integers may be given floats. The numerics of each run decide whether it keeps a fraction.
      def assignable(given)
        value = in_own_type(given)
        is_float = value.is_a?(TensorStream::Tensor) && Inference::Types.float?(value.data_type)
        TensorStream.check_data_types(self, value) unless is_float && Inference::Types.integer?(data_type)
        value
      end

      # A literal or a native value takes the variable's type, unless that would lose a fraction or high bits.
      def in_own_type(value)
        is_native = NativeConstant.source?(value)
        if Inference::Types.integer?(data_type)
          return Literals.operand_for(self, value) if is_native || Inference::Types.integer?(Literals.type(value))
        elsif is_native
          return TensorStream.convert_to_tensor(value, dtype: data_type)
        elsif Inference::Types.float?(data_type) && Literals.type(value) && !IntegerArrays.variable?(self)
          return Literals.operand_for(self, value)
        end
        value
      end
    end
  end
end
