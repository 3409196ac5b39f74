# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # As a scope's `reuse:`, shares the variables that exist and makes the others. It is `TensorStream::AUTO_REUSE`.
    AUTO_REUSE = :auto_reuse

    # What `variable` and `get_variable` do in one variable scope of the default graph: create a variable, or share one.
    class Declaration
      def initialize(scope)
        @scope = scope
        @graph = TensorStream.get_default_graph
        @names = @graph.variable_names
      end

      # A new variable. If its name is taken, it gets a suffix.
      # @param rank [Integer, nil] TensorStream makes this the last part of a default name
      # @param name_scope [String, nil] a further scope under which `get_collection` finds it
      def create(type, rank, dims, name_scope: nil, collections: nil, **options)
        variable = TensorStream::Variable.new(type)
        variable.prepare(rank, dims, @scope, options)

        short_name = without_scope(variable.name)
        former_name = Naming.join(@scope.innermost_name, short_name)
        path = Naming.join(name_scope, short_name) if name_scope
        @names.claim(variable, former: former_name, path:)

        variable.op = @graph.add_variable!(variable, data_type: type)
        add_to_collections(variable, collections)
        variable
      end

      # @return [TensorStream::Variable, nil] the existing variable that `get_variable` gives; nil if it must create one
      def share(name, dtype:, shape:, collections:)
        return if name.nil?

        full_name = Naming.join(@scope.name, name)
        variable = @names.requested(full_name)
        variable ||= @names[full_name] if @scope.reuse
        check_reuse(full_name, variable)
        return unless variable

        check_type(variable, dtype)
        check_shape(variable, shape)
        add_to_collections(variable, collections)
        copy_with_own_read(variable)
      end

      private

      def without_scope(name)
        scope_name = @scope.name.to_s
        return name if scope_name.empty?

        name.delete_prefix(scope_name).delete_prefix("/")
      end

      def check_reuse(name, variable)
        return if @scope.reuse == AUTO_REUSE

        if variable && !@scope.reuse
          raise TensorStream::ValueError, "variable #{name} already exists, and reuse is off. " \
            "Use variable_scope(..., reuse: true) to share it, or another name or scope for a new one"
        elsif !variable && @scope.reuse
          raise TensorStream::ValueError, "reuse is on, but there is no variable #{name}. " \
            "Use reuse: TensorStream::AUTO_REUSE to share what exists and make the rest"
        end
      end

      def check_type(variable, dtype)
        return if dtype.nil? || Inference::Types.same?(dtype, variable.data_type) || IntegerArrays.variable?(variable)

        raise TensorStream::ValueError,
          "cannot share variable #{variable.name} as #{dtype}: it is #{variable.data_type}"
      end

      def check_shape(variable, shape)
        wanted = Inference::Dims.from(TensorStream::TensorShape.new(shape))
        actual = variable.shape.shape
        return if Inference::Dims.agree?(wanted, actual)

        raise TensorStream::ValueError,
          "cannot share variable #{variable.name} with shape #{wanted}: its shape is #{actual}"
      end

      def add_to_collections(variable, collections)
        names = Array(collections) #: Array[name]
        names.each do |collection|
          # Not `include?`, since `==` on tensors builds a node.
          is_listed = @graph.get_collection(collection)&.any? { |item| item.equal?(variable) }
          @graph.add_to_collection(collection, variable) unless is_listed
        end
      end

      # In TensorStream each `get_variable` adds an op that reads the variable. Optimizers name their slots after
      # these ops, so old checkpoints depend on how they are numbered.
      def copy_with_own_read(variable)
        copy = variable.dup
        copy.original = variable
        @names.copies(variable.name) << copy
        copy.op = @graph.add_op!(:variable_v2, var_name: variable.name, data_type: variable.data_type)
        Inference.declare(copy.op, variable.shape)
        copy
      end
    end
  end
end
