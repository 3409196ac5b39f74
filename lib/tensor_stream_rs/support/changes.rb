# frozen_string_literal: true

module TensorStreamRs
  # Counts the changes that can outdate a {Route}: to the settings, or to a graph's exported nodes, seed or numerics.
  # One comparison then tells a run that nothing has changed.
  # @api private
  module Changes
    @count = 0

    class << self
      attr_reader :count

      # Call it once the change is made.
      def note
        @count += 1
      end
    end
  end
end
