# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # Collects the inputs of a `while_loop` node while it is being built. {Sections} says what each list holds, and
      # reads them back from the finished node.
      # @api private
      class Parts
        attr_accessor :initial, :sequences, :limit, :control, :results, :stacked, :variables, :rows

        def initialize
          @initial = []
          @sequences = []
          @limit = []
          @control = []
          @results = []
          @stacked = []
          @variables = []
          @rows = []
        end

        def inputs
          initial + sequences + limit + control + results + stacked + variables + rows
        end

        # The node's options, which record how long each list is.
        # @param control_kind [String] what `control` holds: "condition", "forward" or "none"
        def options(frame_name, control_kind)
          {
            loop: frame_name,
            variables: initial.size,
            sequences: sequences.size,
            stacked: stacked.size,
            limit: limit.any?,
            control: control_kind
          }
        end
      end
    end
  end
end
