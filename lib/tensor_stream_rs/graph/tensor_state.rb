# frozen_string_literal: true

module TensorStreamRs
  # Where a tensor was built, as text that is made on demand.
  # @api private
  module TensorState
    # @return [String, nil] "file:line" of the user's code that built this tensor
    def user_line = user_lines.first

    # @return [String] the innermost frames of the user's code that built this tensor
    def source = super || user_lines.join("\n")

    private

    def user_lines = op&.call_site.to_a.each_slice(2).map { |place| place.join(":") }

    # TensorStream turns the whole call stack into text for every node. See {CallSite}.
    def caller_locations = nil

    def format_source(_trace) = nil

    TensorStream::Tensor.prepend(self)
  end
end
