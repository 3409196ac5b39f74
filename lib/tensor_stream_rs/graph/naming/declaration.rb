# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # As a scope's `reuse:`, shares the variables that exist and makes the others. It is `TensorStream::AUTO_REUSE`.
    AUTO_REUSE = :auto_reuse

    # Makes and finds the variables of one variable scope, in the default graph.
    class Declaration
      def initialize(scope)
        @scope = scope
        @graph = TensorStream.get_default_graph
        @names = @graph.variable_names
      end

      # A new variable, whatever its name.
      # @param rank [Integer, nil] the last part of a default name
      # @param name_scope [String, nil] a further scope under which collections list it
      def create(type, rank, dims, name_scope: nil, collections: nil, **options)
        variable = TensorStream::Variable.new(type)
        variable.prepare(rank, dims, @scope, options)
        own_name = @scope.name.to_s.empty? ? variable.name : variable.name.delete_prefix(@scope.name.to_s).delete_prefix("/")
        @names.claim(variable, former: Naming.join(@scope.innermost_name, own_name), path: name_scope && Naming.join(name_scope, own_name))
        variable.op = @graph.add_variable!(variable, data_type: type)
        list(variable, collections)
        variable
      end

      # What `get_variable` shares, or nil if it must make a variable.
      def share(name, dtype:, shape:, collections:)
        return if name.nil?

        full_name = Naming.join(@scope.name, name)
        variable = @names.requested(full_name) || (@names[full_name] if @scope.reuse)
        check_reuse(full_name, variable)
        return unless variable

        check_fit(variable, dtype, Inference::Dims.from(TensorStream::TensorShape.new(shape)))
        list(variable, collections)
        another_read(variable)
      end

      private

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

      def check_fit(variable, dtype, dims)
        unless dtype.nil? || Inference::Types.same?(dtype, variable.data_type) || IntegerArrays.variable?(variable)
          raise TensorStream::ValueError, "cannot share variable #{variable.name} as #{dtype}: it is #{variable.data_type}"
        end
        return if Inference::Dims.agree?(dims, variable.shape.shape)

        raise TensorStream::ValueError, "cannot share variable #{variable.name} with shape #{dims}: its shape is #{variable.shape.shape}"
      end

      def list(variable, collections)
        [*collections].each do |collection|
          @graph.add_to_collection(collection, variable) unless @graph.get_collection(collection)&.any? { |item| item.equal?(variable) }
        end
      end

      # Each `get_variable` adds an op. Slots are named after these ops, so their numbering is part of every checkpoint.
      def another_read(variable)
        variable.dup.tap do |copy|
          copy.original = variable
          @names.copies(variable.name) << copy
          copy.op = @graph.add_op!(:variable_v2, var_name: variable.name, data_type: variable.data_type)
          Inference.declare(copy.op, variable.shape)
        end
      end
    end
  end
end
