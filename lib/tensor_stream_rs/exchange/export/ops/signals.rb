# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # The Fourier transform of an imported model.
      class Signals < Writer
        define(:fft) { |x| onnx("DFT", float(x), axis: 1) }
      end
    end
  end
end
