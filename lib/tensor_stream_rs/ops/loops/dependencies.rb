# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # What a loop's body depends on, as far as gradients are concerned.
      # @api private
      class Dependencies
        def initialize(sections)
          @sections = sections
          @body = Traversal.postorder(sections.results + sections.stacked) do |node|
            sections.inside?(node) ? Gradients::Edges.of(node) : []
          end
        end

        # The outer nodes that the body uses, with each variable once.
        def captured = @body.keys.reject { |node| @sections.inside?(node) }.uniq { |node| Gradients::Edges.source_key(node) }

        # The nodes that the loop sends gradients to. A backward loop depends on all that its forward loop does.
        def edges
          own = @sections.initial + @sections.sequences + captured
          return own unless @sections.forward

          forward = Sections.new(@sections.forward)
          own.reject { |node| forward.inside?(node) } + Dependencies.new(forward).edges
        end

        # The positions of the loop variables that lie on a path, over any number of iterations, from a source to a result.
        # @param starts [Array<Integer>] the variables whose start values lead to a source
        # @param inputs [Array] the rows and captured nodes that do
        # @param outputs [Array<Integer>] the outputs that have a gradient
        def carried(starts, inputs, outputs)
          count = @sections.variables.size
          reads = reads(inputs)
          positions = (0...count).reject { |position| @sections.variables[position].data_type == :boolean }
          fed = closure([count, *starts]) { |known| positions.select { |position| reads[position][known] == 1 } }
          used = closure(outputs) { |known| positions.select { |position| reads[known][position] == 1 } }
          positions & fed & used
        end

        private

        # For each output, a bit for each variable that it reads within one iteration, and one more for any of `inputs`.
        def reads(inputs)
          own = inputs.to_h { |node| [Gradients::Edges.source_key(node), 1 << @sections.variables.size] }
          @sections.variables.each_with_index { |variable, position| own[variable] = 1 << position }
          bits = Hash.new(0).compare_by_identity
          @body.each do |node, edges|
            bits[node] = edges.reduce(own.fetch(Gradients::Edges.source_key(node), 0)) { |all, edge| all | bits[edge] }
          end
          (@sections.results + @sections.stacked).map { |node| bits[node] }
        end

        def closure(seeds)
          found = seeds.to_set
          queue = seeds.dup
          queue.concat(yield(queue.pop).select { |position| found.add?(position) }) until queue.empty?
          found.to_a
        end
      end
    end
  end
end
