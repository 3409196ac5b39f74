# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # Reads a `while_loop` node, whose inputs are these lists, one after another:
      #
      #     initial    the start value of each loop variable
      #     sequences  the tensors whose rows the iterations take in turn
      #     limit      the most iterations, if there is a limit
      #     control    the condition; or for a backward loop, its forward loop; or nothing if the sequences end the loop
      #     results    the next value of each loop variable
      #     stacked    the values to collect from every iteration
      #     variables  the `loop_variable` nodes that stand for the loop variables in the body
      #     rows       the `loop_variable` nodes that stand for the current row of each sequence
      #
      # Its outputs are the final loop variables, then the stacked values, then for a backward loop whether it ran at
      # all.
      # @api private
      class Sections
        # @return [String] the loop's name, which each node of its body has as `options[:frame]`
        attr_reader :frame

        attr_reader :initial, :sequences, :limit, :control, :results, :stacked, :variables, :rows

        def initialize(node)
          options = node.options
          @frame = options[:loop]
          @control_kind = options[:control]

          inputs = node.inputs.dup
          @initial = inputs.shift(options[:variables])
          @sequences = inputs.shift(options[:sequences])
          @limit = inputs.shift(options[:limit] ? 1 : 0)
          @control = inputs.shift((@control_kind == "none") ? 0 : 1)
          @results = inputs.shift(options[:variables])
          @stacked = inputs.shift(options[:stacked])
          @variables = inputs.shift(options[:variables])
          @rows = inputs.shift(options[:sequences])
        end

        # If this is a backward loop, the loop whose gradient it computes.
        def forward
          control.first if @control_kind == "forward"
        end

        # Whether it runs exactly one iteration for each row of its sequences.
        def exhaustive? = @control_kind == "none" && limit.empty?

        # Whether `node` is part of the body.
        def inside?(node) = node.options[:frame] == frame

        # The node of the body that each iteration computes for one of the loop's outputs.
        def source(output) = (results + stacked)[output]
      end
    end
  end
end
