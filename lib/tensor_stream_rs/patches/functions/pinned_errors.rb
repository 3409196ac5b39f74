# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Errors that TensorStream's own suite expects. They exist only under `TENSOR_STREAM_PINNED_ERRORS=1`, whose one
    # purpose is to let that suite pass unchanged. The engine's are in src/ops/pinned_errors.rs.
    module PinnedErrors
      # With `op_patch` loaded, `Float / tensor` multiplies.
      module FloatDivision
        def /(other)
          return self * other if is_a?(Float) && other.is_a?(TensorStream::Tensor)

          super
        end
      end
    end
  end
end
