# frozen_string_literal: true

module TensorStreamRs
  # An initializer that builds its value once the variable's shape and type are known.
  # @api private
  class ShapedInitializer < TensorStream::Initializer
    def initialize(dtype, &builder)
      @dtype = dtype
      @builder = builder
      super(-> { build(nil, dtype) })
    end

    def build(dims, dtype) = @builder.call(dims, dtype)

    def call(shape, dtype = nil) = complete(build(Inference::Dims.from(shape), dtype || @dtype), shape, dtype)

    # TensorFlow's initializers can be called, for a value outside any variable.
    module Calls
      def call(shape, dtype = nil) = complete(op, shape, dtype)

      private

      def complete(value, shape, dtype) = value.tap { VariableState.complete(value, Inference::Dims.from(shape), dtype || value.data_type) }

      TensorStream::Initializer.include(self)
    end
  end
end
