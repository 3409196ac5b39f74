# frozen_string_literal: true

require_relative "../call_site"

module TensorStreamRs
  module Host
    # Every node turns the whole call stack into text. Keep a few of the user's frames, and make text on demand.
    module Backtraces
      # Stops TensorStream's own capture.
      module Skipping
        private

        def caller_locations = nil

        def format_source(_trace) = nil

        TensorStream::Graph.prepend(self)
        TensorStream::Tensor.prepend(self)
      end

      # Where a tensor was built.
      module Reading
        # @return [String, nil] "file:line" of the user's code that built this tensor
        def user_line = user_lines.first

        # @return [String] the innermost frames of the user's code that built this tensor
        def source = super || user_lines.join("\n")

        private

        def user_lines = op&.call_site.to_a.each_slice(2).map { |place| place.join(":") }

        TensorStream::Tensor.prepend(self)
      end

      # Groups and stitches skip `Operation#initialize`, and call `setup_initial_state` instead.
      module Recording
        attr_reader :call_site

        def initialize(graph, inputs: [], options: {})
          super
          @call_site = CallSite.capture
        end

        private

        def setup_initial_state(options)
          super
          @call_site = CallSite.capture
        end

        def format_source(_trace) = nil

        TensorStream::Operation.prepend(self)
      end
    end
  end
end
