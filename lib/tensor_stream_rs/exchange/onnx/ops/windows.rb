# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # What ONNX's convolutions and pools share. The engine's windows slide over NHWC images.
    class Call
      # Gives the block `x` as NHWC images, a sequence as images one pixel high, and puts its result back.
      def as_images(x)
        raise Unsupported, "#{x.rank - 2} spatial axes" unless x.rank.between?(3, 4)

        images = x.move_axis(1, -1)
        result = (x.rank == 4) ? yield(images) : yield(images.unsqueeze([1])).squeeze([1])
        result.move_axis(-1, 1)
      end

      # One number for each spatial axis, as the engine's list of four.
      def steps(list) = [1, *([1, 1] + list.to_a).last(2), 1]

      def margins(pads) = [[0, 0], *([[0, 0]] * 2 + pads.to_a.each_slice([pads.to_a.size / 2, 1].max).to_a.transpose).last(2), [0, 0]]

      def window(auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil)
        explicit = margins(pads)
        raise FormatError, "its strides, dilations or pads are out of range" unless [*strides, *dilations].all?(1..) && pads.to_a.all?(0..)

        paddings = {"VALID" => "VALID", "SAME_UPPER" => "SAME", "SAME_LOWER" => "SAME_LOWER", "NOTSET" => explicit, "" => explicit}
        {strides: steps(strides), dilations: steps(dilations), padding: choose(:auto_pad, auto_pad, paddings)}
      end
    end
  end
end
