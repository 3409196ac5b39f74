# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of the Fourier transform, which only imported models build.
    # @api private
    module Signals
      # The input is [signals, length, 2], with real and imaginary parts in the last axis.
      Inference.define(:fft) { |op| op.dims(0) }

      # The transform's matrix is symmetric, so its adjoint is its conjugate.
      Gradients.define :fft do |_, grad|
        conjugation = constant([1.0, -1.0], like: grad)
        [mul(op(:fft, mul(grad, conjugation)), conjugation)]
      end
    end
  end
end
