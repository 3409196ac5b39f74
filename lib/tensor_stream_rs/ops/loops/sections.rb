# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # The parts of a `while_loop` node, whose inputs are these lists one after another. Its outputs are the final
      # loop variables, then each of `stacked` over all iterations, then for a backward loop whether it ran any iteration.
      #
      # `limit` holds the most iterations, if there is a limit. `control` holds the condition, or the loop that a backward
      # loop mirrors, or nothing if the sequences alone end the loop. `variables` and `rows` are `loop_variable` nodes.
      # @api private
      class Sections
        NAMES = %i[initial sequences limit control results stacked variables rows].freeze

        attr_reader :frame, :initial, :sequences, :limit, :control, :results, :stacked, :variables, :rows

        # @return [Array] the inputs of a node with these parts, then its options
        def self.arguments(frame, kind, **parts)
          lists = NAMES.to_h { |part| [part, parts.fetch(part, [])] }
          counts = {variables: lists[:initial].size, sequences: lists[:sequences].size, stacked: lists[:stacked].size}
          [lists.values.flatten(1), {loop: frame, **counts, limit: lists[:limit].any?, control: kind}]
        end

        def initialize(node)
          options = node.options
          @frame, @kind, variables, sequences = options.values_at(:loop, :control, :variables, :sequences)
          rest = node.inputs.dup
          sizes = [variables, sequences, options[:limit] ? 1 : 0, (@kind == "none") ? 0 : 1, variables, options[:stacked], variables, sequences]
          @initial, @sequences, @limit, @control, @results, @stacked, @variables, @rows = sizes.map { |size| rest.shift(size) }
        end

        # The loop that this one mirrors, if it is a backward loop.
        def forward = (control.first if @kind == "forward")

        # Whether it runs exactly one iteration for each row of its sequences.
        def exhaustive? = @kind == "none" && limit.empty?

        def inside?(node) = node.options[:frame] == frame

        # What the loop gives on each iteration for one of its outputs.
        def source(output) = (results + stacked)[output]
      end

      Inference.define(:loop_variable, type: ->(op) { op.options[:data_type] }, varying: true) { |op| op.declared(op.options[:shape]) }

      output_type = ->(op) { op.output && (Sections.new(op).source(op.output)&.data_type || :boolean) }

      Inference.define :while_loop, outputs: true, type: output_type do |op|
        sections = Sections.new(op)
        each_iteration = op.dims_of(sections.source(op.output)) or next
        if op.output < sections.initial.size
          Inference::Dims.either([op.dims(op.output), each_iteration])
        else
          [(op.dims_of(sections.sequences.first)&.first if sections.exhaustive?), *each_iteration]
        end
      end
    end
  end
end
