# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module TensorFlow
      # Moving blocks of pixels to and from the batch, which is how TensorFlow writes a dilated convolution. The axes
      # after the batch are split into blocks, as many of them as the block shape has entries.
      class Blocks < Importer
        include Shared::Padding

        define "tensorflow.SpaceToBatchND" do |x, block_shape, paddings|
          blocks = constant_value(block_shape, "a block shape")
          unsplit_margins = [[0, 0]] * (x.rank - 1 - blocks.size)
          whole = padded(x, [[0, 0], *pairs_in(paddings), *unsplit_margins])
          batch = whole.size(0)
          counts = blocks.each_with_index.map { |block, position| whole.size(1 + position) / block }
          unsplit = whole.sizes.drop(1 + blocks.size)

          # [batch, count, block, count, block, ...] becomes [block, block, batch, count, count, ...].
          split = whole.reshape([batch, *counts.zip(blocks).flatten, *unsplit])
          count_axes = blocks.each_index.map { |position| 1 + 2 * position }
          block_axes = count_axes.map(&:succ)
          moved = split.transpose([*block_axes, 0, *count_axes, *unsplit_axes(split, blocks)])
          moved.reshape([batch * blocks.reduce(1, :*), *counts, *unsplit])
        end

        define "tensorflow.BatchToSpaceND" do |x, block_shape, crops|
          blocks = constant_value(block_shape, "a block shape")
          batch = x.size(0) / blocks.reduce(1, :*)
          lengths = x.sizes.drop(1)

          # [block, block, batch, count, count, ...] becomes [batch, count, block, count, block, ...].
          split = x.reshape([*blocks, batch, *lengths])
          batch_axis = blocks.size
          interleaved = blocks.each_index.flat_map { |block_axis| [batch_axis + 1 + block_axis, block_axis] }
          moved = split.transpose([batch_axis, *interleaved, *unsplit_axes(split, blocks)])
          whole = moved.reshape([batch, *lengths.zip(blocks).map { |length, block| length * (block || 1) }])

          pairs_in(crops).each.with_index(1).reduce(whole) do |rest, ((before, after), axis)|
            cropped(rest, axis, -before, -after)
          end
        end

        private

        # The rows of a matrix with two columns.
        def pairs_in(table)
          table.reshape([-1]).convert(:int64).list.each_slice(2).to_a
        end

        def unsplit_axes(split, blocks)
          (1 + 2 * blocks.size...split.rank).to_a
        end
      end
    end
  end
end
