# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # What a loop's body depends on, as far as gradients are concerned.
      # @api private
      class Dependencies
        def initialize(sections)
          @sections = sections
          @body_outputs = sections.results + sections.stacked
          # The body's nodes and the outer ones that they read, each with its edges. Inputs come before their consumers.
          @body = Traversal.postorder(@body_outputs) do |node|
            sections.inside?(node) ? Gradients::Edges.of(node) : []
          end
        end

        # The outer nodes that the body uses. Several reads of one variable count once.
        def captured
          outer_nodes = @body.keys.reject { |node| @sections.inside?(node) }
          outer_nodes.uniq { |node| Gradients::Edges.source_key(node) }
        end

        # The nodes that the loop sends gradients to.
        def edges
          own_edges = @sections.initial + @sections.sequences + captured
          forward_node = @sections.forward
          return own_edges unless forward_node

          # A backward loop reads its forward loop's body, and so depends on all that that does.
          forward = Sections.new(forward_node)
          own_edges.reject { |node| forward.inside?(node) } + Dependencies.new(forward).edges
        end

        # The positions of the loop variables whose gradients are needed: those on a path, over any number of
        # iterations, from a source to an output that has a gradient.
        # @param starts [Array<Integer>] the variables whose start values depend on a source
        # @param inputs [Array] the rows and captured nodes that do
        # @param outputs [Array<Integer>] the outputs that have a gradient
        def carried(starts, inputs, outputs)
          masks = read_masks(inputs)
          reads = ->(output, bit) { masks[output][bit] == 1 }
          candidates = @sections.variables.each_index.reject { |position| boolean_variable?(position) }

          after_sources = reachable([inputs_bit, *starts]) do |reached|
            candidates.select { |position| reads.call(position, reached) }
          end
          before_outputs = reachable(outputs) do |reached|
            candidates.select { |position| reads.call(reached, position) }
          end
          candidates & after_sources & before_outputs
        end

        private

        # For each of the body's outputs, a bit mask of what it reads within one iteration. Bit n stands for variable n,
        # and {#inputs_bit} for any of `inputs`.
        def read_masks(inputs)
          own_bits = inputs.to_h { |node| [Gradients::Edges.source_key(node), 1 << inputs_bit] }
          @sections.variables.each_with_index { |variable, position| own_bits[variable] = 1 << position }

          masks = Hash.new(0).compare_by_identity
          @body.each do |node, edges|
            own_bit = own_bits.fetch(Gradients::Edges.source_key(node), 0)
            masks[node] = edges.reduce(own_bit) { |mask, edge| mask | masks[edge] }
          end
          @body_outputs.map { |node| masks[node] }
        end

        def inputs_bit = @sections.variables.size

        def boolean_variable?(position) = @sections.variables[position].data_type == :boolean

        # All that can be reached from `starts`, where the block gives the neighbours of one position.
        def reachable(starts)
          found = starts.to_set
          queue = starts.dup
          while (position = queue.pop)
            yield(position).each { |neighbour| queue << neighbour if found.add?(neighbour) }
          end
          found.to_a
        end
      end
    end
  end
end
