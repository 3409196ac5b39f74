# frozen_string_literal: true

require_relative "../../gradients"
require_relative "layout"

module TensorStreamRs
  module Ops
    module Loops
      # What a loop's body depends on, as far as gradients are concerned.
      # @api private
      class Dependencies
        def initialize(layout)
          @layout = layout
          @body = Gradients::Edges.upstream(layout.results + layout.stacked) { |node| layout.inside?(node) ? Gradients::Edges.of(node) : [] }
        end

        # The outer nodes that the body uses, with each variable once.
        def captured = @body.keys.reject { |node| @layout.inside?(node) }.uniq { |node| Gradients::Edges.identity(node) }

        # The nodes that the loop passes gradients to. A backward loop depends on all that its forward loop does.
        def edges
          own = @layout.initial + @layout.sequences + captured
          return own unless @layout.forward

          forward = Layout.new(@layout.forward)
          own.reject { |node| forward.inside?(node) } + Dependencies.new(forward).edges
        end

        # The positions of the loop variables that lie on a path, over any number of passes, from a source to a result.
        # @param starts [Array<Integer>] the variables whose start values lead to a source
        # @param inputs [Array] the rows and captured nodes that do
        # @param outputs [Array<Integer>] the outputs that have a gradient
        def carried(starts, inputs, outputs)
          count = @layout.variables.size
          reads = reads(inputs)
          positions = (0...count).reject { |position| @layout.variables[position].data_type == :boolean }
          fed = closure([count, *starts]) { |known| positions.select { |position| reads[position][known] == 1 } }
          used = closure(outputs) { |known| positions.select { |position| reads[known][position] == 1 } }
          positions & fed & used
        end

        private

        # For each output, a bit for each variable that it reads within one pass, and one more for any of `inputs`.
        def reads(inputs)
          own = inputs.to_h { |node| [Gradients::Edges.identity(node), 1 << @layout.variables.size] }
          @layout.variables.each_with_index { |variable, position| own[variable] = 1 << position }
          bits = Hash.new(0).compare_by_identity
          @body.each { |node, edges| bits[node] = edges.reduce(own.fetch(Gradients::Edges.identity(node), 0)) { |all, edge| all | bits[edge] } }
          (@layout.results + @layout.stacked).map { |node| bits[node] }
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
