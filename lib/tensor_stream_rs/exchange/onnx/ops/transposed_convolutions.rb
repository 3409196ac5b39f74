# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Transposed convolutions over one to three axes. `kernel_shape` only repeats the weights' shape.
      class TransposedConvolutions < Importer
        include Shared::Volumes
        include Shared::Windows

        # Whether an `auto_pad` makes a transposed convolution's length the input's times the stride.
        PADS_TO_FIT = {"SAME_UPPER" => true, "SAME_LOWER" => true, "VALID" => false, "NOTSET" => false}.freeze

        # Along one axis of a transposed convolution: the result's length, and what is cut from its start and its end.
        Span = Struct.new(:length, :margins)

        define "ConvTranspose" do |x, weights, bias = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil,
          output_padding: nil, output_shape: nil|

          if volumes?(x)
            geometry = {auto_pad:, pads:, strides:, dilations:, output_padding:, output_shape: output_shape&.last(3)}
            next with_bias(convolve_volumes_transposed(x, weights, group:, **geometry), bias)
          end

          options = window_options(pads:, strides:, dilations:)
          as_images(x) do |images|
            filter = filter_from(weights)
            taps = known_shape(filter, "weights")
            extras = per_nhwc_axis(output_padding, 0)
            wanted_lengths = per_nhwc_axis(output_shape.last(x.rank - 2)) if output_shape
            spans = [1, 2].map do |axis|
              spread = reach(taps.fetch(axis - 1), options[:dilations][axis]) + extras.fetch(axis)
              transposed_span(images.size(axis), axis, spread, options, wanted_lengths&.at(axis), auto_pad)
            end
            sums = convolve_transposed(images, filter, group, spans, options)
            bias ? sums + bias : sums
          end
        end

        private

        # A transposed convolution is the gradient of a convolution, so its filter's inputs are the result's channels.
        def convolve_transposed(images, filter, groups, spans, options)
          margins = spans.map { |span| span.margins.map { |margin| Value.from(margin).known } }
          return convolve_then_cut(images, filter, groups, spans, options) unless margins.flatten.all?

          shape = [images.size(0), *spans.map(&:length), filter.size(2)]
          padding = [[0, 0], *margins, [0, 0]]
          in_groups(images, filter, groups) do |part, taps|
            op(:conv2d_backprop_input, shape, taps, part, **options.merge(padding:))
          end
        end

        # The engine's margins are constants, so those that only a run can tell are cut afterwards.
        def convolve_then_cut(images, filter, groups, spans, options)
          uncut = spans.map { |span| Span.new(span.margins.reduce(span.length, :+), [0, 0]) }
          whole = convolve_transposed(images, filter, groups, uncut, options)
          spans.each_with_index.reduce(whole) do |rest, (span, axis)|
            start = span.margins.fetch(0)
            rest.slice(axis + 1, start, span.length + start)
          end
        end

        # @param spread [Integer] the length that one input element spreads over
        # @param wanted [Integer, nil] the result's length, if `output_shape` gives it
        def transposed_span(length, axis, spread, options, wanted, auto_pad)
          same = choose(:auto_pad, auto_pad, PADS_TO_FIT)
          stride = options[:strides][axis]
          whole = (length - 1) * stride + spread
          margins = options[:padding][axis]
          return Span.new(whole - margins.sum, margins) unless same || wanted

          excess = wanted ? whole - wanted : Value.from(spread - stride)
          # What is wanted beyond the last tap is left as zeros.
          cut = map(:max, excess, 0)
          smaller_first = [cut / 2, (cut + 1) / 2]
          Span.new(whole - excess, (auto_pad == "SAME_UPPER") ? smaller_first : smaller_first.reverse)
        end
      end
    end
  end
end
