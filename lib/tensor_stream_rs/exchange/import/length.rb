# frozen_string_literal: true

require_relative "value"

module TensorStreamRs
  module Exchange
    # The length of an axis, where only a run can tell it. It is never negative.
    class Length < Value
      # @yieldreturn [TensorStream::Tensor] its node
      def initialize(&)
        super(:int64, [], &)
      end
    end
  end
end
