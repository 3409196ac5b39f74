# frozen_string_literal: true

require_relative "../harness/image_model"

module Bench
  class Mobilenet < ImageModel
    row "mobilenet", "mobile net on 64x64, widths 32 to 256, batch 32",
      sizes: {batch: 32, side: 64, width: 32, depth: 2}, target: 0.7,
      other_sizes: {deeper: {batch: 48, width: 24, depth: 3}, wider: {batch: 12, side: 96, width: 48, depth: 1}}

    private

    def features((stem, *rest), images)
      rest.each_slice(2).zip(blocks).reduce(ts.nn.relu(convolve(images, stem, 2))) do |x, (((filter, *norm), pointwise), (_from, _to, stride))|
        spatial = batch_norm(ts.nn.depthwise_conv2d(x, filter, [1, stride, stride, 1], "SAME"), *norm)
        ts.nn.relu(convolve(ts.nn.relu(spatial), pointwise))
      end
    end

    def convolutions
      side = strided(sizes[:side], 2)
      [full(3, 3, sizes[:width], side)] + blocks.flat_map do |from, to, stride|
        side = strided(side, stride)
        [depthwise(from, side), full(1, from, to, side)]
      end
    end

    # Each block's widths in and out, and its stride.
    def blocks
      width, depth = sizes.values_at(:width, :depth)
      stages = [4 * width, 8 * width].flat_map { |to| [[to / 2, to, 2]] + [[to, to, 1]] * (depth - 1) }
      [[width, 2 * width, 1], *stages]
    end
  end
end
