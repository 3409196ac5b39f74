# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module TensorFlow
      # Ops that make, rearrange, join or split tensors.
      class Shapes < Importer
        define("tensorflow.Shape") { |x, out_type: :int32| x.shape.convert(out_type) }
        define("tensorflow.Size") { |x, out_type: :int32| onnx("Size", x).cast(out_type) }
        define("tensorflow.Rank") { |x| Value.from(x.rank, :int32) }

        define("tensorflow.Reshape") { |x, shape| x.reshape(shape.convert(:int64)) }
        define("tensorflow.ExpandDims") { |x, axis| x.unsqueeze(integer_list(axis)) }
        define("tensorflow.Squeeze") { |x, squeeze_dims: []| onnx("Squeeze", x, axes: squeeze_dims) }
        define("tensorflow.Tile") { |x, repeats| onnx("Tile", x, repeats) }
        define("tensorflow.BroadcastTo") { |x, shape| op(:broadcast_to, x, shape) }
        define("tensorflow.ReverseV2") { |x, axes| op(:reverse, x, axes) }

        define "tensorflow.Transpose" do |x, order|
          order.constant ? x.transpose(order.known) : op(:transpose, x, order)
        end

        define("tensorflow.Fill") { |shape, value, index_type: nil| op(:broadcast_to, value, shape) }
        define("tensorflow.ZerosLike") { |x| Value.from(Tensor.new(shape: [], dtype: x.dtype)).expand(x.shape) }
        define("tensorflow.OnesLike") { |x| Value.from(1).cast(x.dtype).expand(x.shape) }
        define("tensorflow.Range") { |start, limit, delta| stepped_range(start.scalar, limit.scalar, delta.scalar) }
        define("tensorflow.OneHot") { |indices, depth, on, off, axis: -1| op(:one_hot, indices, depth, on, off, axis:) }

        # A frozen graph often keeps its dropout, which is then fed a rate of 0.
        define "tensorflow.RandomUniform" do |shape, dtype:, seed: 0, seed2: 0|
          seeds = [seed, seed2].reject(&:zero?)
          random(:random_uniform, shape, dtype, seeds.reduce(:+), minval: 0.0, maxval: 1.0)
        end

        # The axis is the last input.
        define "tensorflow.ConcatV2" do |*inputs|
          axis = constant_value(inputs.fetch(-1), "an axis")
          concat(inputs[...-1], axis)
        end

        define("tensorflow.Concat") { |axis, *parts| concat(parts, constant_value(axis, "an axis")) }

        # Packing scalars makes a shape, whose known lengths are kept.
        define "tensorflow.Pack" do |first, *others, axis: 0|
          parts = [first, *others]
          are_scalars = parts.all? { |part| part.dims == [] }
          are_scalars ? Value.vector(parts, first.dtype) : op(:stack, *parts, axis:)
        end

        define "tensorflow.Unpack" do |x, num:, axis: 0|
          x.items || outputs(:split, num, x, num, axis).map { |part| part.squeeze([axis]) }
        end

        define("tensorflow.Split") { |axis, x, num_split:| outputs(:split, num_split, x, num_split, axis) }
        define("tensorflow.SplitV") { |x, sizes, axis, num_split:| outputs(:split, num_split, x, sizes, axis) }

        define("tensorflow.Pad") { |x, margins| op(:pad, x, margins) }
        define("tensorflow.MirrorPad") { |x, margins, mode:| op(:pad, x, margins, mode:) }

        # ONNX has all the amounts before the axes first.
        define "tensorflow.PadV2" do |x, margins, filler|
          onnx("Pad", x, margins.transpose([1, 0]).cast(:int64), filler)
        end
      end
    end
  end
end
