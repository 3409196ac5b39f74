# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's indexing and slices.
    # @api private
    module Slicing
      Inference.define(:index, routing: true) { |op| op.dims(0).drop(1) if op.dims(1).empty? && !op.dims(0).empty? }
      Gradients::Edges.define(:index) { |node| [Gradients::Edges.producer(node) || node.inputs[0]] }
      Gradients.define :index do |node, grad|
        x, index = node.inputs
        from_start = index.const_value.is_a?(Integer) && index.const_value >= 0
        [scatter(grad, from_start ? index : mod(index, length(x, 0)), x)]
      end

      Inference.define :slice do |op|
        starts, sizes = [op.value?(1), op.value?(:size)].map { |list| list if list.is_a?(Array) && list.none?(Array) }
        op.dims(0).each_with_index.map do |length, axis|
          next unless sizes
          next length if axis >= sizes.size
          next Inference::Dims.from([sizes[axis]])&.first unless sizes[axis] == -1

          start = starts&.at(axis)
          length - start if length && start&.between?(0, length)
        end
      end
      Gradients.define(:slice) { |node, grad| [pad_to(grad, node.inputs[0], node.inputs[1])] }

      Inference.define :truncate
      Gradients.define(:truncate) { |node, grad| [pad_to(grad, node.inputs[0])] }

      Inference.define :strided_slice do |op|
        starts, ends = op.list(1), op.list(2)
        steps = op.inputs[3] ? op.list(3) : starts.map { 1 }
        dims = op.dims(0)
        axes = op.options[:axis] ? op.list(:axis) : starts.each_index.to_a
        next Array.new(dims.size) unless axes.all?

        dims.each_with_index.map do |length, axis|
          at = axes.index(axis) || axes.index(axis - dims.size) or next length
          bounds = [starts[at], ends[at], steps[at]]
          Inference::Dims.stride(length, bounds[0], bounds[1], bounds[2]).size if length && bounds.all?
        end
      end
      Gradients.define :strided_slice do |node, grad|
        x, first, last, strides = node.inputs
        [op(:strided_slice_grad, shape(x), first, last, strides, grad, **settings(node))]
      end

      Inference.define(:strided_slice_grad, type: ->(op) { op.type(4) }) { |op| op.shape(0) }
      Gradients.define :strided_slice_grad do |node, grad|
        _, first, last, strides = node.inputs
        [nil, nil, nil, nil, op(:strided_slice, grad, first, last, strides, **settings(node))]
      end

      # `x[...]` takes one index, and `x[range]` raises or miscounts when the range is empty, has no beginning, or ends at a negative position.
      module RangeIndex
        def [](*items)
          index = items.first
          return Subscript.build(self, items) if items.size != 1 || (index in nil | Symbol | Enumerator::ArithmeticSequence)
          return TF.boolean_mask(self, index) if index.is_a?(TensorStream::Tensor) && index.data_type == :boolean
          return super(index) unless index.is_a?(Range)

          first, last = [index.begin, index.end].map { |bound| Dimension.plain(bound) }
          _op(:strided_slice, self, [first || 0], [RangeIndex.limit(self, last, index.exclude_end? ? 0 : 1)], [1])
        end

        # The two evaluators read a negative limit differently, so it is counted from the start.
        def self.limit(tensor, last, step)
          if last.is_a?(TensorStream::Tensor)
            return step.zero? ? last : TF._op(:where, TF._op(:equal, last, -1), TF.shape(tensor)[0], last + 1)
          end
          return last + step if last && last >= 0

          length = TensorStream.shape(tensor)[0]
          (last.nil? || (last + step).zero?) ? length : TensorStream.max(length + (last + step), 0)
        end

        TensorStream::TensorMixins.prepend(self)
      end

      # `strided_slice` lacks TensorFlow's masks, whose bit `i` is about entry `i`.
      module Masks
        def strided_slice(input, starts, limits, strides = nil, name: nil, **masks)
          return super(input, starts, limits, strides, name:) if masks.values.all?(0)

          check = Arguments.new(:strided_slice)
          count = check.integer(starts, "begin").shape.shape&.first || check.refuse("with a mask, the length of begin must be known")
          items = Array.new(count) do |at|
            set = masks.select { |_, mask| mask[at] == 1 }
            next :ellipsis if set.key?(:ellipsis_mask)
            next if set.key?(:new_axis_mask)
            next starts[at] if set.key?(:shrink_axis_mask)

            step = strides ? strides[at] : 1
            check.refuse("with a mask, the strides must be Integers other than 0") unless step.is_a?(Integer) && step != 0
            Subscript::Stride.new((starts[at] unless set.key?(:begin_mask)), (limits[at] unless set.key?(:end_mask)), step)
          end
          Subscript.build(input, items, name)
        end

        TensorStream::Ops.prepend(self)
      end
    end
  end
end
