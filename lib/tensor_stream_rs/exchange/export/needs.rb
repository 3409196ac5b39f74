# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The nodes that must be written before a node is.
    module Needs
      class << self
        # Those that every run of it needs. A `case` needs a branch only if it takes it.
        def certain(node)
          (node.operation == :case) ? first_input(node) : possible(node)
        end

        # Those that some run of it may need.
        def possible(node)
          case node.operation
          when :while_loop then outside(Ops::Loops::Sections.new(node))
          # Their other inputs are control dependencies, or only printed.
          when :identity, :print then first_input(node)
          when :variable, :variable_v2 then []
          else operands(node)
          end
        end

        # The nodes among its inputs and its options.
        def operands(node)
          [node.inputs, node.options.values].flatten.grep(TensorStream::Tensor).map(&:op)
        end

        private

        def first_input(node) = node.inputs.first(1).map(&:op)

        # What a loop reads from around it.
        def outside(sections)
          roots = sections.control + sections.results + sections.stacked
          reached = Traversal.postorder(roots) { |node| sections.inside?(node) ? possible(node) : [] }
          captured = reached.keys.reject { |node| sections.inside?(node) }
          sections.initial + sections.sequences + sections.limit + captured
        end
      end
    end
  end
end
