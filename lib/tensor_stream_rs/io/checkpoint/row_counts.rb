# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # Gives matrices the number of rows that a checkpoint has for them, and infers the static shapes downstream again.
    class RowCounts
      Change = Struct.new(:variable, :declared, :restored)

      def initialize(graph)
        @graph = graph
        @changes = []
        @earlier_shapes = {}.compare_by_identity
      end

      # @param restored [Array<Integer>] the shape that the variable is about to have
      def note(variable, restored)
        declared = variable.shape.shape
        @changes << Change.new(variable, declared, restored) unless Inference::Dims.agree?(declared, restored)
      end

      # Yields once the graph has the new shapes. If an op that is already built cannot take them, or the block
      # raises, every shape is put back.
      def adopt
        propagate if @changes.any?
        yield
        @earlier_shapes.clear
      ensure
        @earlier_shapes.each { |tensor, shape| tensor.shape = shape }
      end

      private

      def propagate
        @changes.each { |change| check_not_folded(change.variable) }
        reads = @changes.flat_map { |change| declare(change) }
        @graph.readers.downstream_of(reads).each do |node|
          next unless Readers.sources(node).any? { |source| resized?(source) }

          @earlier_shapes[node] = node.shape
          Inference.refresh(node)
          problem = Mismatches.of(node) || accidental_broadcast(node) || other_part_count(node)
          refuse(node.name, problem) if problem
        end
      end

      def check_not_folded(variable)
        return unless @graph.folded_shapes.include?(variable.name)

        refuse("the ops that are already built", "they hold its shape as a constant. Restore before building them")
      end

      # @return [Array<TensorStream::Operation>] the nodes that read the variable
      def declare(change)
        name = change.variable.name
        [change.variable, *@graph.variable_names.copies(name)].each do |variable|
          @earlier_shapes[variable] = variable.shape
          variable.shape = TensorStream::TensorShape.new(change.restored)
        end

        operations = @graph.nodes.values.grep(TensorStream::Operation)
        reads = operations.select { |node| node.operation == :variable_v2 && node.options[:var_name] == name }
        reads.each do |read|
          @earlier_shapes[read] = read.shape
          Inference.declare(read, change.restored)
        end
      end

      def resized?(node)
        @earlier_shapes.key?(node) && @earlier_shapes.fetch(node).shape != node.shape.shape
      end

      # An axis of length 1 broadcasts against any other, so no later run would notice the mismatch.
      # @return [String, nil] the problem, if there is one
      def accidental_broadcast(node)
        return unless Traits[node.operation].broadcasts

        resized, others = node.inputs.partition { |input| resized?(input) }
        return if others.all? { |input| input.shape.scalar? }

        "it would broadcast along another axis" if resized.any? { |input| unit_axes_changed?(input) }
      end

      # @return [String, nil] the problem, if there is one
      def other_part_count(node)
        return unless node.operation == :unstack

        count = node.options[:num]
        length = node.inputs.first.shape.shape&.at(node.options[:axis] || 0)
        "it gives #{count} parts" if count && length && count != length
      end

      def unit_axes_changed?(node)
        earlier = @earlier_shapes.fetch(node).shape.to_a
        earlier.zip(node.shape.shape.to_a).any? { |before, after| (before == 1) != (after == 1) }
      end

      def refuse(reader, problem)
        shapes = @changes.map do |change|
          "variable #{change.variable.name} has shape #{change.declared}, but the checkpoint's is #{change.restored}"
        end
        raise TensorStream::ValueError,
          "cannot restore: #{shapes.join("; ")}. That does not suit #{reader}: #{problem}"
      end
    end
  end
end
