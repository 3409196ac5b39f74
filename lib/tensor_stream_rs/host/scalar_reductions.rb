# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Reducing a scalar gives it back whatever the axis. Programs use 0 and -1 on scalars, so only those still pass.
    module ScalarReductions
      def self.checked(input, result, axis)
        scalar = result.equal?(input) || result.op.operation == :const
        stray = [axis].flatten.grep(Integer).find { |at| !at.between?(-1, 0) } if scalar
        stray ? raise(TensorStream::InvalidArgumentError, "axis #{stray} is out of range for a scalar") : result
      end

      def reduce(op, input, axis = nil, **options) = ScalarReductions.checked(input, super, axis)

      def sum(input, axis = nil, **options) = ScalarReductions.checked(input, super, axis || options[:axis])

      def reduce_sum(input, axis = nil, **options) = ScalarReductions.checked(input, super, axis || options[:axis])

      def prod(input, axis = nil, **options) = ScalarReductions.checked(input, super, axis)

      def reduce_prod(input, axis = nil, **options) = ScalarReductions.checked(input, super, axis)

      TensorStream::Ops.prepend(self)
    end
  end
end
