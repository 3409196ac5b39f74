# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Every node turns the whole call stack into text. Keep a few of the user's frames, and make text on demand.
    module Backtraces
      KEPT = 4
      SEARCH_STEP = 10
      LIBRARIES = [
        File.join(File.dirname(File.realpath(TensorStream.method(:__version__).source_location.to_a.first.to_s)), ""),
        File.join(File.dirname(File.realpath(__FILE__), 3), ""),
        File.join(RbConfig::CONFIG.fetch("rubylibdir"), ""),
        "<internal:"
      ].freeze

      # The innermost frames of the user's code, as paths and line numbers in turn. The frames themselves are not
      # kept, because the garbage collector visits every one of them in every collection.
      def self.user_frames
        lent = Thread.current[:tensor_stream_rs_user_frames]
        return lent if lent

        depth = 3
        while (frames = caller_locations(depth, SEARCH_STEP + KEPT))
          offset = frames.index { |frame| !library?(frame.absolute_path || frame.path) }
          if offset && offset <= SEARCH_STEP
            return frames.drop(offset).take(KEPT).each_with_object([]) { |frame, kept| kept.push(frame.path, frame.lineno) }
          end

          depth += SEARCH_STEP
        end
        []
      end

      # Nodes built in the block count as built where `node` was, which also spares a search of the stack for each.
      def self.on_behalf_of(node)
        outer = Thread.current[:tensor_stream_rs_user_frames]
        Thread.current[:tensor_stream_rs_user_frames] = node.user_frames
        yield
      ensure
        Thread.current[:tensor_stream_rs_user_frames] = outer
      end

      def self.library?(path) = path.nil? || path.start_with?(*LIBRARIES)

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

        def user_lines = op&.user_frames.to_a.each_slice(2).map { |place| place.join(":") }

        TensorStream::Tensor.prepend(self)
      end

      # Groups and stitches skip `Operation#initialize`, and call `setup_initial_state` instead.
      module Recording
        attr_reader :user_frames

        def initialize(graph, inputs: [], options: {})
          super
          @user_frames = Backtraces.user_frames
        end

        private

        def setup_initial_state(options)
          super
          @user_frames = Backtraces.user_frames
        end

        def format_source(_trace) = nil

        TensorStream::Operation.prepend(self)
      end
    end
  end
end
