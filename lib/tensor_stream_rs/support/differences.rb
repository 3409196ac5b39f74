# frozen_string_literal: true

module TensorStreamRs
  # The differences from TensorFlow that `:ruby` numerics keeps, because TensorStream's own suite pins them.
  # @api private
  module Differences
    FAULTS = {
      momentum: "momentum lags a step behind",
      adagrad: "Adagrad never accumulates",
      centered_rms_prop: "centered RMSProp uses a wrong formula",
      rsqrt_gradient: "the gradient of rsqrt has the wrong sign",
      truncated_normal: "truncated_normal is not cut at two deviations",
      glorot_vector: "glorot_uniform gives a vector a fan-in of 1",
      empty_tile: "tile by 0 loses its rank",
      stale_read: "an op that waits for an assignment still reads the variable's old value",
      relu_slope: "the slope of relu at 0 is 1",
      seeded_streams: "an op with a seed repeats its draw on every run, or shares its stream with other ops",
      float_division: "Float / tensor multiplies",
      restored_shape: "a checkpoint may change a variable's shape"
    }.freeze

    @warned = {}

    def self.warn_once(difference)
      return if @warned.key?(difference)

      @warned[difference] = true
      warn "tensor_stream_rs: #{FAULTS.fetch(difference)}, as on TensorStream's Ruby evaluator. " \
        "Set TensorStreamRs.numerics = :tensorflow for the right result."
    end
  end
end
