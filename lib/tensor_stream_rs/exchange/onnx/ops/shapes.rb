# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops that read a shape, or rearrange, cut or join tensors.
      class Shapes < Importer
        include Shared::Slicing

        define "Shape" do |x, start: 0, end: Value::BEYOND_END|
          # `end` is a keyword of Ruby's.
          limit = binding.local_variable_get(:end)
          next x.shape.slice(0, start, limit) unless x.dims

          axes = Inference::Dims.stride(x.rank, start, limit, 1)
          Value.vector(axes.map { |axis| x.size(axis) })
        end

        define("Size") { |x| x.dims ? product(x.sizes) : op(:size, x, out_type: :int64) }
        define("Expand") { |x, shape| x.expand(shape) }
        define("Concat") { |first, *others, axis:| concat([first, *others], axis) }

        define "Reshape" do |x, shape, allowzero: 0|
          # A shape that is only flattened keeps its known lengths.
          next x if shape.known == [-1] && x.items

          op(:reshape, x, shape, copy_zeros: allowzero.zero?)
        end

        # Into a matrix, whose rows are all the axes before `axis`.
        define "Flatten" do |x, axis: 1|
          boundary = (axis == x.rank) ? axis : x.axis(axis)
          x.reshape([product(x.sizes.take(boundary)), product(x.sizes.drop(boundary))])
        end

        define "Squeeze" do |x, given_axes = nil, axes: nil|
          axes = integer_list(given_axes, axes)
          next x.squeeze(axes) unless axes.nil? || axes == []

          @scope.note_varying_rank unless x.dims&.all?
          op(:squeeze, x, axis: [])
        end

        define "Unsqueeze" do |x, given_axes = nil, axes: nil|
          axes = integer_list(given_axes, axes)
          raise FormatError, "it has no axes" unless axes

          x.unsqueeze(axes)
        end

        define "Transpose" do |x, perm: nil|
          next x.transpose(perm) if perm

          x.dims ? x.transpose((0...x.rank).to_a.reverse) : op(:transpose, x)
        end

        define "Tile" do |x, repeats|
          tiled = op(:tile, x, repeats)
          lost_rank = x.dims && !tiled.dims
          lost_rank ? tiled.with_checked_rank(x.rank) : tiled
        end

        # `num_outputs` only repeats the number of the node's outputs.
        define "Split" do |x, given_lengths = nil, axis: 0, split: nil, num_outputs: nil|
          lengths = integer_list(given_lengths, split)
          lengths = even_lengths(x.length(axis), output_count) if lengths.nil? || lengths == []
          x.beneath_transpose do |stored, layout|
            outputs(:split, output_count, stored, lengths, layout.stored_axis(axis))
          end
        end

        # The bounds are attributes before opset 10, and inputs since.
        define "Slice" do |x, given_starts = nil, given_ends = nil, given_axes = nil, given_steps = nil,
          starts: nil, ends: nil, axes: nil|

          starts = integer_list(given_starts, starts)
          ends = integer_list(given_ends, ends)
          axes = integer_list(given_axes, axes)
          steps = integer_list(given_steps)
          may_start_outside = steps && !all_known_in?(steps, 1..) && !all_known_in?(starts, -1..)
          starts = clamped_starts(x, starts, axes) if may_start_outside
          sliced(x, starts, ends, axes, steps)
        end

        # The mode says whether a block's rows and columns come before the depth ("DCR") or after it among the channels.
        define "DepthToSpace" do |x, blocksize:, mode: "DCR"|
          batch, channels, height, width = x.sizes
          depth = channels / (blocksize * blocksize)
          blocks = if choose(:mode, mode, {"DCR" => true, "CRD" => false})
            x.reshape([batch, blocksize, blocksize, depth, height, width]).transpose([0, 3, 4, 1, 5, 2])
          else
            x.reshape([batch, depth, blocksize, blocksize, height, width]).transpose([0, 1, 4, 2, 5, 3])
          end
          blocks.reshape([batch, depth, height * blocksize, width * blocksize])
        end

        define "SpaceToDepth" do |x, blocksize:, mode: "DCR"|
          batch, channels, height, width = x.sizes
          rows = height / blocksize
          columns = width / blocksize
          blocks = x.reshape([batch, channels, rows, blocksize, columns, blocksize])
          order = choose(:mode, mode, {"DCR" => [0, 3, 5, 1, 2, 4], "CRD" => [0, 1, 3, 5, 2, 4]})
          blocks.transpose(order).reshape([batch, channels * (blocksize * blocksize), rows, columns])
        end

        private

        # The last part may be shorter.
        def even_lengths(total, count)
          length = (total + (count - 1)) / count
          [*[length] * (count - 1), total - length * (count - 1)]
        end

        def all_known_in?(list, range)
          list.is_a?(Array) && list.all?(range)
        end

        # A backward slice that starts before the first element takes that element in ONNX, and nothing in the engine.
        def clamped_starts(x, starts, axes)
          given = Value.from(starts).cast(:int64)
          sliced_axes = axes ? Value.from(axes).from_start(x.shape.size(0)) : range(0, given.size(0))
          lengths = onnx("Gather", x.shape, sliced_axes)
          integer_list(map(:max, given, -lengths))
        end
      end
    end
  end
end
