# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # An inner Array of a loop's state. Elsewhere an Array of tensors stands for the tensor that they stack to, so
      # arithmetic on this one, and any method that only tensors have, goes to that tensor.
      # @api private
      class Parts < Array
        # @param axis [Integer] along which the parts stack
        def initialize(parts, axis)
          super(parts)
          @axis = axis
        end

        %i[+ - * / % ** < <= > >= -@].each do |operator|
          define_method(operator) do |*operands|
            # @type self: Parts
            stacked.public_send(operator, *operands)
          end
        end

        def [](*index) = index.any?(TensorStream::Tensor) ? stacked[*index] : super

        def coerce(number) = stacked.coerce(number)

        def respond_to_missing?(name, _private = false) = TensorStream::Operation.public_method_defined?(name)

        def method_missing(name, ...) = respond_to_missing?(name) ? stacked.public_send(name, ...) : super

        protected

        def stacked = TensorStream.stack(map { |part| part.is_a?(Parts) ? part.stacked : part }, axis: @axis)
      end
    end
  end
end
