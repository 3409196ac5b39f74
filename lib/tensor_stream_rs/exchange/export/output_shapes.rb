# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Infers the shapes of outputs that have no static shape, because they come after a loop or use computed axes.
    #
    # It copies the nodes to a scratch graph, in which each loop variable has the rank of its start value, and
    # constant shapes and axes are folded. The ordinary shape rules do the rest.
    class OutputShapes
      # These describe a node's place in its own graph.
      UNCOPIED_OPTIONS = %i[frame internal_name name __graph].freeze
      # Enough for any shape or list of axes.
      MAX_FOLDED_ELEMENTS = 64

      # @param inputs [Array<TensorStream::Operation>] where the graph is cut
      # @param initializers [Initializers] which know the variables' present shapes
      def initialize(inputs, outputs, initializers)
        @inputs = inputs.to_set.compare_by_identity
        @outputs = outputs
        @initializers = initializers
        @starts = {}.compare_by_identity
        @results = {}.compare_by_identity
        @sequences = {}.compare_by_identity
        @copies = {}.compare_by_identity
      end

      # @return [Array] the dims of each output, or nil where even the rank stays unknown
      def infer
        nodes = Traversal.postorder(@outputs) { |node| sources(node) }.keys
        loop do
          TensorStream::Graph.new.as_default do |graph|
            nodes.each { |node| @copies[node] = copy(node, graph) }
          end
          unsteady = @starts.keys.select { |variable| changes_rank?(variable) }
          return @outputs.map { |output| dims_of(output) } if unsteady.empty?

          # What followed from a wrong assumption is inferred again without it.
          unsteady.each { |variable| @starts.delete(variable) }
        end
      end

      private

      # The nodes to copy before `node`. The walk always meets a loop before its variables.
      def sources(node)
        return [] if @inputs.include?(node)

        case node.operation
        when :variable, :variable_v2 then []
        when :loop_variable then [@starts[node], @sequences[node]].compact
        when :while_loop then note_loop(node)
        else Needs.operands(node)
        end
      end

      def note_loop(node)
        sections = Ops::Loops::Sections.new(node)
        sections.variables.each_with_index do |variable, position|
          @starts[variable] = sections.initial.fetch(position)
          @results[variable] = sections.results.fetch(position)
        end
        sections.rows.zip(sections.sequences) { |row, sequence| @sequences[row] = sequence }
        Needs.operands(node)
      end

      def copy(node, graph)
        return stand_in(node, node.shape.shape, graph) if @inputs.include?(node)

        case node.operation
        when :variable, :variable_v2 then stand_in(node, @initializers.value_of(node).dims, graph)
        when :loop_variable then stand_in(node, loop_variable_dims(node), graph)
        else
          options = node.options.except(*UNCOPIED_OPTIONS).transform_values { |option| with_copies(option) }
          folded(graph.add_op!(node.operation, *with_copies(node.inputs), options))
        end
      rescue TensorStream::ValueError, TensorStream::Evaluator::EvaluatorExcecutionException
        # The new shapes show a fault, perhaps in a branch that never runs.
        stand_in(node, node.shape.shape, graph)
      end

      def folded(node)
        return node unless foldable?(node)

        NativeConstant.new(TensorStream::Session.new(:rust_evaluator).run(node, as: :tensor)).op
      end

      def foldable?(node)
        return false if Traits[node.operation].random || !Inference::Types.integer?(node.data_type)

        dims = node.shape.shape
        return false unless dims&.all? && dims.reduce(1, :*) <= MAX_FOLDED_ELEMENTS

        operands = Needs.operands(node)
        operands.any? && operands.all? { |operand| operand.operation == :const }
      end

      def stand_in(node, shape, graph)
        graph.add_op!(:placeholder, data_type: node.data_type, shape:)
      end

      def loop_variable_dims(node)
        return dims_of(@sequences[node])&.drop(1) if @sequences.key?(node)

        dims_of(@starts[node])&.map { nil } if @starts.key?(node)
      end

      def with_copies(value)
        case value
        when TensorStream::Tensor then @copies[value.op]
        when Array then value.map { |item| with_copies(item) }
        else value
        end
      end

      def changes_rank?(variable)
        before = dims_of(variable)
        after = dims_of(@results[variable])
        !before.nil? && !after.nil? && before.size != after.size
      end

      def dims_of(node)
        @copies[node]&.shape&.shape
      end
    end
  end
end
