# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream skips the reduction of a tensor whose static shape is a scalar's, whatever the axis. Here a shape
    # that is only provisional does not count, and the axis must be one that programs use on scalars: 0 or -1.
    module ScalarReductions
      def reduce(op, input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def sum(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def reduce_sum(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def prod(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      def reduce_prod(input, axis = nil, **options) = ScalarReductions.checked(input, axis) { super }

      # With no axis, TensorStream lists every axis of a known shape in a constant.
      def cast_axis(*arguments, **options)
        Inference::ProvisionalShape.hidden { super(*arguments, **options) }
      end

      # Builds the reduction with the block, and checks the axis if TensorStream skipped it.
      def self.checked(input, axis, &)
        result = Inference::ProvisionalShape.hidden(&)
        was_skipped = result.equal?(input) || result.op.operation == :const
        return result unless was_skipped

        bad_axis = [axis].flatten.grep(Integer).find { |number| !number.between?(-1, 0) }
        raise TensorStream::InvalidArgumentError, "axis #{bad_axis} is out of range for a scalar" if bad_axis

        result
      end
    end
  end
end
