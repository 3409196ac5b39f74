# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The nodes that must be written before a node is.
    module Needs
      class << self
        # Those that every run of it needs.
        def certain(node) = (node.operation == :case) ? node.inputs.first(1).map(&:op) : possible(node)

        def possible(node)
          case node.operation
          when :while_loop then outside(Ops::Loops::Sections.new(node))
          when :identity, :print then node.inputs.first(1).map(&:op)
          when :variable, :variable_v2 then []
          else [node.inputs, node.options.values].flatten.grep(TensorStream::Tensor).map(&:op)
          end
        end

        private

        # What a loop reads from around it.
        def outside(loop)
          reached = Traversal.postorder(loop.control + loop.results + loop.stacked) { |node| loop.inside?(node) ? possible(node) : [] }
          loop.initial + loop.sequences + loop.limit + reached.keys.reject { |node| loop.inside?(node) }
        end
      end
    end
  end
end
