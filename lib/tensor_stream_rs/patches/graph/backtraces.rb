# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream turns the whole call stack into text for every node, which is most of the cost of building one.
    # These stubs switch that off. {CallSite} records a few frames instead.
    module NoBacktraces
      private

      def caller_locations = nil

      def format_source(_trace) = nil
    end

    # Makes the text of where a tensor was built, when it is asked for.
    module SourceLines
      # @return [String, nil] "file:line" of the user's code that built this tensor
      def user_line = user_lines.first

      # @return [String] the innermost frames of the user's code that built this tensor
      def source = super || user_lines.join("\n")

      private

      def user_lines
        op&.call_site.to_a.each_slice(2).map { |path, line| "#{path}:#{line}" }
      end
    end
  end
end
