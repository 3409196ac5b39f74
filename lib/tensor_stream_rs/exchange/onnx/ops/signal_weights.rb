# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The weights that go with a Fourier transform: window functions and mel filters. They are computed in float64.
      class SignalWeights < Importer
        FLOAT32 = 1
        # The mel scale is linear below this frequency, and logarithmic above it.
        MEL_CORNER_HERTZ = 700

        define "HannWindow" do |size, periodic: 1, output_datatype: FLOAT32|
          cosine_sum(size, [0.5, -0.5], periodic, output_datatype)
        end

        # The coefficients are attributes since opset 29, which also rounds their defaults.
        define "HammingWindow" do |size, periodic: 1, output_datatype: FLOAT32, alpha: 0.54, beta: 0.46|
          coefficients = (opset < 29) ? [25.0 / 46, -21.0 / 46] : [alpha, -beta]
          cosine_sum(size, coefficients, periodic, output_datatype)
        end

        define "BlackmanWindow" do |size, periodic: 1, output_datatype: FLOAT32|
          cosine_sum(size, [0.42, -0.5, 0.08], periodic, output_datatype)
        end

        # A column for each band: a triangle that rises from one edge to the next, and falls to the third.
        define "MelWeightMatrix" do |bands, dft_length, sample_rate, lowest, highest, output_datatype: FLOAT32|
          hertz = mel_edges(double(bands) + 2, double(lowest), double(highest))
          edges = map(:floor, hertz * (double(dft_length) + 1) / double(sample_rate))
          starts = edges.slice(0, 0, -2)
          peaks = edges.slice(0, 1, -1)
          ends = edges.slice(0, 2)

          bins = doubles_below(dft_length.scalar / 2 + 1).unsqueeze([1])
          slope_widths = where(bins < peaks, peaks - starts, ends - peaks)
          descent = map(:abs, bins - peaks) / map(:max, slope_widths, 1)
          onnx("Cast", map(:max, descent.one_minus, 0), to: output_datatype)
        end

        private

        def double(number) = number.scalar.cast(:float64)

        def doubles_below(count) = range(0, count.cast(:int64)).cast(:float64)

        # @param coefficients [Array<Float>] of the cosines of 0, 1, 2... turns in a period
        def cosine_sum(size, coefficients, periodic, type)
          period = periodic.zero? ? double(size) - 1 : double(size)
          angles = doubles_below(size.scalar) * (2 * Math::PI) / period
          terms = coefficients.each_with_index.map { |coefficient, turns| map(:cos, angles * turns) * coefficient }
          onnx("Cast", terms.reduce(:+), to: type)
        end

        # Frequencies in even steps of the mel scale. ONNX stops one step short of `highest`.
        def mel_edges(count, lowest, highest)
          first = map(:log1p, lowest / MEL_CORNER_HERTZ)
          last = map(:log1p, highest / MEL_CORNER_HERTZ)
          map(:expm1, doubles_below(count) * ((last - first) / count) + first) * MEL_CORNER_HERTZ
        end
      end
    end
  end
end
