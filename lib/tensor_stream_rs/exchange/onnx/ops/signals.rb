# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Fourier transforms. A signal's last axis has its real parts, and then its imaginary ones if it has any.
      class Signals < Importer
        include Shared::Padding

        # The axis is an attribute before opset 20. Since then it is an input, which only a run may tell.
        define "DFT" do |x, given_length = nil, given_axis = nil, axis: nil, inverse: 0, onesided: 0|
          signal_axis = given_axis&.scalar || Value.from(axis || ((opset < 20) ? 1 : -2))
          length = given_length && checked_length(given_length)
          as_rows(x, signal_axis.from_start(x.rank)) do |rows|
            if inverse.zero?
              spectra(rows, length || rows.size(1), onesided:)
            elsif onesided.zero?
              signals(rows, length || rows.size(1))
            else
              real_signals(rows, length || (rows.size(1) - 1) * 2)
            end
          end
        end

        # PyTorch leaves out the last axis of a real signal.
        define "STFT" do |x, step, window = nil, given_length = nil, onesided: 1|
          x = x.unsqueeze([2]) if x.rank == 2
          length = given_length ? checked_length(given_length) : window&.size(0) || x.size(1)
          frames = frames_of(x, length, step.scalar.cast(:int64))
          frames *= window.reshape([length, 1]) if window
          as_rows(frames, Value.from(2)) { |rows| spectra(rows, length, onesided:) }
        end

        private

        # The engine's range refuses a negative length, which a reshape would take for "the rest".
        def checked_length(given)
          op(:range, 0, given.scalar.cast(:int64), 1, bounded: true).length(0)
        end

        # @return [Value] of shape [batch, frames, length, parts]
        def frames_of(x, length, step)
          starts = op(:range, 0, x.size(1) - length + 1, step, bounded: true).with_checked_rank(1)
          op(:gather, x, starts.unsqueeze([1]) + range(0, length), axis: 1)
        end

        # Gives the block the signals along `axis` as [rows, length, parts], and puts its results back in their place.
        def as_rows(x, axis)
          lengths = x.sizes.take(x.rank - 1)
          outer = product(lengths.each_with_index.map { |length, at| either(axis > at, length, 1) })
          inner = product(lengths.each_with_index.map { |length, at| either(axis < at, length, 1) })
          length = length_along(lengths, axis)
          parts = x.size(-1)

          rows = x.reshape([outer, length, inner, parts]).transpose([0, 2, 1, 3])
          results = yield rows.reshape([outer * inner, length, parts])

          new_length = results.size(1)
          new_parts = results.size(2)
          new_lengths = lengths.each_with_index.map { |old, at| either(map(:equal, axis, at), new_length, old) }
          placed = results.reshape([outer, inner, new_length, new_parts]).transpose([0, 2, 1, 3])
          placed.reshape([*new_lengths, new_parts])
        end

        # As `where` for lengths, which stay known if the flag is.
        def either(flag, if_true, if_false)
          return where(flag, if_true, if_false) unless flag.constant

          flag.known ? if_true : Value.from(if_false)
        end

        def length_along(lengths, axis)
          return op(:gather, Value.vector(lengths), axis, axis: 0) unless axis.constant
          raise FormatError, "its axis is not one of the signal's" unless axis.known.between?(0, lengths.size - 1)

          lengths.fetch(axis.known)
        end

        def spectra(rows, length, onesided:)
          bins = op(:fft, complex(rows, length))
          onesided.zero? ? bins : bins.slice(1, 0, length / 2 + 1)
        end

        # The inverse transform is a forward one between two conjugations.
        def signals(bins, length)
          conjugation = Value.from([1, -1], bins.dtype)
          op(:fft, complex(bins, length) * conjugation) * conjugation / length.cast(bins.dtype)
        end

        # From one side of each spectrum. The other side holds the conjugates, which double the real parts of all but
        # the first bin and the Nyquist bin.
        def real_signals(bins, length)
          count = length / 2 + 1
          side = complex(bins, count)
          numbers = range(0, count).unsqueeze([1])
          has_conjugate = (numbers > 0) & (numbers * 2 < length)
          signals(where(has_conjugate, side * 2, side), length).slice(2, 0, 1)
        end

        # Each row cut or padded to `length`, and with imaginary parts.
        def complex(rows, length)
          missing_parts = map(:max, -rows.size(2) + 2, 0)
          padded(rows, [[0, 0], [0, length - rows.size(1)], [0, missing_parts]]).reshape([rows.size(0), length, 2])
        end
      end
    end
  end
end
