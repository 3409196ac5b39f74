# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream skips the reduction of a known scalar, whatever the axis. A provisional shape must not count as
    # known, and only the axes that programs use on scalars, 0 and -1, are allowed.
    module ScalarReductions
      def self.checked(input, axis, &)
        result = Inference::ProvisionalShape.hidden(&)
        scalar = result.equal?(input) || result.op.operation == :const
        stray = [axis].flatten.grep(Integer).find { |at| !at.between?(-1, 0) } if scalar
        stray ? raise(TensorStream::InvalidArgumentError, "axis #{stray} is out of range for a scalar") : result
      end

      def reduce(op, input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def sum(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def reduce_sum(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def prod(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def reduce_prod(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def cast_axis(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }
    end
  end
end
