# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorFlow's initializers can be called, for a value outside any variable.
    module InitializerCalls
      def call(shape, dtype = nil)
        value = op
        ShapedInitializer.complete(value, Inference::Dims.from(shape), dtype || value.data_type)
        value
      end
    end
  end
end
