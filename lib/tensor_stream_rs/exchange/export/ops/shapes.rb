# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Ops that read a shape, or rearrange, split or join tensors.
      class Shapes < Writer
        PADDING_MODES = {"CONSTANT" => "constant", "REFLECT" => "reflect"}.freeze

        define(:shape) { |x| as_index_type(shape_of(x)) }
        define(:shape_n) { |*inputs| inputs.map { |x| as_index_type(shape_of(x)) } }
        define(:size) { |x| as_index_type(onnx("Size", x, type: :int64)) }
        define(:rank) { |x| as_index_type(onnx("Size", shape_of(x))) }

        define(:expand_dims) { |x, axes| onnx("Unsqueeze", x, int64_list(axes || 0)) }
        define(:broadcast_to) { |x, shape| onnx("Expand", x, int64_list(shape)) }
        define(:tile) { |x, times| onnx("Tile", x, int64_list(times)) }

        # Without `allowzero`, ONNX reads a 0 as the input's own length.
        define :reshape do |x, shape|
          sizes = int64_list(shape)
          allowzero = 1 unless options[:copy_zeros] || sizes.constant&.to_a&.none?(0)
          onnx("Reshape", x, sizes, allowzero:)
        end

        define :squeeze do |x|
          axes = options[:axis]
          next onnx("Squeeze", x) if [nil, []].include?(axes)

          onnx("Squeeze", x, int64_list(axes))
        end

        define :transpose do |x, order|
          next onnx("Transpose", x) unless order

          axes = constant_value(order, "order")
          onnx("Transpose", x, perm: axes.map { |axis| axis % axes.size })
        end

        define :pad do |x, margins|
          name = (options[:mode] || "CONSTANT").to_s.upcase
          mode = PADDING_MODES.fetch(name) { raise Unsupported, "ONNX has no #{name} padding" }
          onnx("Pad", x, starts_then_ends(margins), mode:)
        end

        define(:concat) { |axis, *parts| join(parts, axis) }

        # TensorFlow's own graphs have the axis last.
        define :concat_v2 do |*inputs|
          axis = (inputs.first.rank == 0) ? inputs.shift : inputs.pop
          join(inputs, axis)
        end

        define :stack do |*parts|
          axis = constant_value(options[:axis] || 0, "axis")
          slices = promoted(*parts).map { |part| onnx("Unsqueeze", part, [axis]) }
          onnx("Concat", *slices, axis:)
        end

        # `sizes` is the number of equal parts, or a list of their lengths.
        define :split do |x, sizes, along|
          axis = constant_value(along, "axis")
          given = sizes.constant&.to_a
          if given.is_a?(Integer)
            next onnx_outputs("Split", x, axis:, num_outputs: given, types: Array.new(given, x.dtype))
          end

          count = sizes.dims&.first or raise Unsupported, "its number of parts is unknown"
          onnx_outputs("Split", x, int64_list(sizes), axis:, types: Array.new(count, x.dtype))
        end

        define :unstack do |x|
          axis = options[:axis] || 0
          count = options[:num] || x.dims&.at(axis)
          raise Unsupported, "its number of parts is unknown" unless count

          Array.new(count) { |position| gather(x, position, axis) }
        end

        private

        # We have a pair of margins for each axis.
        def starts_then_ends(margins)
          pairs = margins.constant
          return term(pairs.to_a.transpose.flatten) if pairs

          int64_list(onnx("Transpose", margins, perm: [1, 0]))
        end

        # As in the engine, `[]` joins tensors of any rank.
        def join(parts, axis)
          parts = parts.reject { |part| part.dims == [0] } if parts.any? { |part| part.rank.to_i > 1 }
          onnx("Concat", *promoted(*parts), axis: constant_value(axis, "axis"))
        end
      end
    end
  end
end
