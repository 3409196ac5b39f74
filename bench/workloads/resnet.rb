# frozen_string_literal: true

require_relative "../harness/image_model"

module Bench
  class Resnet < ImageModel
    row "resnet20", "ResNet-20 on 32x32, widths 16, 32, 64, batch 64",
      sizes: {batch: 64, side: 32, width: 16, depth: 3}, target: 0.6,
      other_sizes: {wider: {batch: 48, width: 24, depth: 2}, deeper: {batch: 20, width: 20, depth: 5}}
    row "wide_resnet", "wide ResNet on 32x32, widths 64, 128, 256, batch 32",
      sizes: {batch: 32, side: 32, width: 64, depth: 1}, target: 0.65,
      other_sizes: {deeper: {batch: 24, width: 48, depth: 2}, wider: {batch: 12, side: 28, width: 96}}

    private

    def features((stem, *rest), images)
      blocks.reduce(ts.nn.relu(convolve(images, stem))) do |x, (_from, _to, stride)|
        first, second = rest.shift(2)
        shortcut = (stride == 1) ? x : convolve(x, rest.shift, stride)
        ts.nn.relu(convolve(ts.nn.relu(convolve(x, first, stride)), second) + shortcut)
      end
    end

    def convolutions
      side = sizes[:side]
      [full(3, 3, sizes[:width], side)] + blocks.flat_map do |from, to, stride|
        side = strided(side, stride)
        [full(3, from, to, side), full(3, to, to, side), (full(1, from, to, side) if stride > 1)].compact
      end
    end

    # Each block's widths in and out, and its stride.
    def blocks
      widths = [1, 2, 4].flat_map { |factor| [factor * sizes[:width]] * sizes[:depth] }
      [sizes[:width], *widths].each_cons(2).map { |from, to| [from, to, (from == to) ? 1 : 2] }
    end
  end
end
