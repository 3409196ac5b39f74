# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Pad, which crops where an amount is negative.
      class Padding < Importer
        include Shared::Padding

        # The amounts and the filler are attributes before opset 11, and inputs since.
        define "Pad" do |x, given_pads = nil, given_filler = nil, axes = nil, mode: "constant", pads: nil, value: nil|
          raise FormatError, "it has no pads" unless given_pads || pads

          table = amounts_table(x, given_pads || Value.from(pads), axes)
          next pad_from_edges(x, pairs_in(table, x.rank), mode) unless mode == "constant"

          filler = (given_filler && given_filler.dims != [0]) ? given_filler.scalar : value
          table.constant ? padded(x, pairs_in(table, x.rank), filler) : pad_by_computed_table(x, table, filler)
        end

        private

        # @return [Value] of shape [2, rank]: the amounts before each axis, and those after it
        def amounts_table(x, pads, axes)
          table = pads.reshape([2, -1])
          return table unless axes

          rows = axes.from_start(x.rank).unsqueeze([1])
          op(:scatter_nd, rows, table.transpose([1, 0]), [x.rank, 2]).transpose([1, 0])
        end

        def pairs_in(table, rank)
          befores = table.row(0)
          afters = table.row(1)
          Array.new(rank) { |axis| [befores.row(axis), afters.row(axis)] }
        end

        # Nothing is known of any one axis, so all are padded and cropped together, which takes far fewer nodes.
        def pad_by_computed_table(x, table, filler)
          axes = (0...x.rank).to_a
          x.beneath_transpose do |stored, layout|
            amounts = table.take(1, Value.from(layout.arrange(axes)))
            whole = grown(stored, map(:max, amounts, 0).transpose([1, 0]), filler)
            crops = map(:min, amounts, 0)
            ends = op(:shape, whole, out_type: :int64) + crops.row(1)
            op(:strided_slice, whole, -crops.row(0), ends, nil, axis: axes).with_checked_rank(x.rank)
          end
        end

        # Gathers along one axis after another.
        def pad_from_edges(x, pairs, mode)
          pairs.each_with_index.reduce(x) do |partial, (pair, axis)|
            before, after = pair
            next partial if before.known == 0 && after.known == 0

            kept = cropped(partial, axis, before, after)
            length = kept.size(axis)
            positions = range(-map(:max, before, 0), length + map(:max, after, 0))
            kept.take(axis, source_positions(positions, length, mode))
          end
        end

        # Which element each position, inside or beyond the edges, repeats.
        def source_positions(positions, length, mode)
          case mode
          when "edge" then positions.clamp(0, length - 1)
          when "wrap" then positions % length
          when "reflect"
            last = length - 1
            period = map(:max, last * 2, 1)
            last - map(:abs, positions % period - last)
          else raise Unsupported, "mode = #{mode.inspect}"
          end
        end
      end
    end
  end
end
