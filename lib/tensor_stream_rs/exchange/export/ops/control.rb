# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Branches and loops.
    class Writer
      define :case do |predicates|
        default, *branches = node.inputs.drop(1)
        raise Unsupported, "it has no default" unless default

        first_true(onnx("Reshape", cast(predicates, :boolean), [-1]), branches.map(&:op), default.op, 0)
      end

      define :while_loop do
        loop = Ops::Loops::Sections.new(node)
        raise Unsupported, "it is the gradient of a loop" if loop.forward

        initial = found(loop.initial).map { |state| widened(state) }
        sequences = found(loop.sequences)
        limits = found(loop.limit)
        counts = limits.map { |limit| cast(limit, :int64) } + sequences.first(1).map { |rows| onnx("Gather", shape_of(rows), 0) }
        body = Block.new(export, block)
        inputs = [:int64, :boolean, *initial.map(&:dtype)].each_with_index.map do |dtype, at|
          Term.new(dtype, ([] if at < 2)) { export.claim("#{node.name}/input") }
        end
        results = Writer.new(body, node).iteration(loop, inputs, sequences)
        onnx("Loop", counts.reduce { |a, b| onnx("Min", a, b) }, condition(loop, initial) || true, *initial,
          body: body.graph(inputs, results, node), type: results.drop(1).map(&:dtype))
      end

      protected

      def first_true(flags, branches, default, position)
        type = wide_type(declared_type)
        return cast(block.emit([default]).first, type) if position == branches.size

        taken, other = Block.new(export, block), Block.new(export, block)
        then_branch = taken.graph([], [Writer.new(taken, node).first_true(flags, [], branches[position], 0)], node)
        else_branch = other.graph([], [Writer.new(other, node).first_true(flags, branches, default, position + 1)], node)
        onnx("If", onnx("Gather", flags, position), then_branch:, else_branch:, type:)
      end

      # ONNX tests the condition after the body, for the next iteration.
      def iteration(loop, inputs, sequences)
        count, going, *variables = inputs
        rows = loop.rows.zip(sequences).map { |row, sequence| onnx("Gather", sequence, count, axis: 0).with_dims(row.shape.shape) }
        given = with_bound(loop.variables + loop.rows, variables + rows).emit(loop.results + loop.stacked)
        results = given.zip(variables).map { |result, variable| variable ? cast(result, variable.dtype) : result }
        [condition(loop, results.first(variables.size)) || going, *results]
      end

      private

      def with_bound(nodes, terms) = Block.new(export, block, nodes.zip(terms).to_h, nodes: block.nodes)

      def condition(loop, variables)
        with_bound(loop.variables, variables).emit(loop.control).map { |flag| onnx("Reshape", cast(flag, :boolean), []).with_dims([]) }.first
      end
    end
  end
end
