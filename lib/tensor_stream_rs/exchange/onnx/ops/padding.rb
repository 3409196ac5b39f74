# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's padding, which may also crop.
    class Call
      define "Pad" do |x, given = nil, filler = nil, axes = nil, mode: "constant", pads: nil, value: nil|
        amounts = (given || Value.from(pads || raise(FormatError, "it has no pads"))).reshape([2, -1])
        amounts = op(:scatter_nd, axes.wrapped(x.rank).unsqueeze([1]), amounts.transpose([1, 0]), [x.rank, 2]).transpose([1, 0]) if axes
        margins = Array.new(x.rank) { |axis| [0, 1].map { |side| op(:index, op(:index, amounts, side), axis) } }
        next padded(x, margins, (filler && filler.dims != [0]) ? filler.scalar : value) if mode == "constant"

        margins.each_with_index.reduce(x) do |grown, (pair, axis)|
          before, after = pair.fetch(0), pair.fetch(1)
          next grown if [before.known, after.known] == [0, 0]

          kept = cropped(grown, axis, before, after)
          length = kept.size(axis)
          kept.take(axis, source_of(range(-map(:max, before, 0), length + map(:max, after, 0)), length, mode))
        end
      end

      # @param margins [Array] for each axis, how much to add before and after it
      def padded(x, margins, filler = nil)
        margins = margins.map { |pair| pair.map { |amount| Value.from(amount) } }
        whole = aligned(x) do |(stored), place|
          pairs = margins.sort_by.with_index { |_, axis| place.call(axis) }
          amounts = Value.vector(pairs.flatten.map { |amount| map(:max, amount, 0) }).reshape([x.rank, 2])
          grown = op(:pad, stored, amounts)
          next grown if filler.nil? || [0, false].include?(Value.from(filler).known)

          where(op(:pad, Value.from(true).expand(stored.shape), amounts), grown, filler)
        end
        margins.each_with_index.reduce(whole) { |rest, (pair, axis)| cropped(rest, axis, pair[0], pair[1]) }
      end

      def cropped(x, axis, before, after)
        return x if [before, after].all? { |amount| amount.known&.>=(0) }

        x.slice(axis, -map(:min, before, 0), x.size(axis) + map(:min, after, 0))
      end

      # Which element each position, inside or beyond the edges, repeats.
      def source_of(positions, length, mode)
        case choose(:mode, mode, "edge" => :edge, "wrap" => :wrap, "reflect" => :reflect)
        when :edge then positions.clamp(0, length - 1)
        when :wrap then positions % length
        else (length - 1) - map(:abs, positions % map(:max, (length - 1) * 2, 1) - (length - 1))
        end
      end
    end
  end
end
