# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Where a tensor was built, as text that is made on demand, and its static shape.
    module TensorState
      # @return [String, nil] "file:line" of the user's code that built this tensor
      def user_line = user_lines.first

      # @return [String] the innermost frames of the user's code that built this tensor
      def source = super || user_lines.join("\n")

      def get_shape = shape

      # Adds to what is known of the shape. Later ops go by it, and a feed must have it.
      def set_shape(dims)
        wanted, known = Inference::Dims.from(dims), shape.shape
        raise TensorStream::ValueError, "set_shape: #{name} has shape #{known}, not #{wanted}" unless Inference::Dims.agree?(known, wanted)
        return unless wanted

        Inference.declare(op, Inference::Dims.merge([known, wanted].compact))
        self.shape, self.rank = op.shape, op.rank
        nil
      end

      private

      def user_lines = op&.call_site.to_a.each_slice(2).map { |place| place.join(":") }

      # TensorStream turns the whole call stack into text for every node. See {CallSite}.
      def caller_locations = nil

      def format_source(_trace) = nil
    end
  end
end
