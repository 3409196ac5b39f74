# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's initializers work only for variables. TensorFlow's can also be called, for a value of any shape.
    module InitializerCalls
      def call(shape, dtype = nil)
        value = op
        ShapedInitializer.complete(value, Inference::Dims.from(shape), dtype || value.data_type)
        value
      end
    end
  end
end
