# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Arithmetic on shapes, which are Arrays with nil for an unknown length. A contradiction throws `:unknown`,
    # so it is an error only if the op runs, unless the rule uses {Operands#insist}.
    module Dims
      # Accepts what users write for a shape, where -1 also means unknown.
      def self.from(shape)
        shape = Dimension.plain(shape)
        shape = [shape] if shape.is_a?(Integer)
        return unless shape.is_a?(Array)

        shape.map do |item|
          length = Dimension.plain(item)
          length if length.is_a?(Integer) && length >= 0
        end
      end

      def self.broadcast(left, right)
        return left if right.empty? || left == right
        return broadcast(right, left) if left.size < right.size

        extra = left.size - right.size
        left.each_with_index.map do |length, axis|
          other = (axis < extra) ? 1 : right[axis - extra]
          next length if other == 1

          (length == 1) ? other : same(length, other)
        end
      end

      # What is known of shapes that must be equal.
      def self.merge(shapes)
        shapes.reduce do |left, right|
          throw :unknown unless left.size == right.size
          left.zip(right).map { |length, other| same(length, other) }
        end || throw(:unknown)
      end

      # Whether two shapes can be equal. nil is a shape of unknown rank.
      def self.agree?(left, right)
        left.nil? || right.nil? ||
          (left.size == right.size && left.zip(right).all? { |length, other| length.nil? || other.nil? || length == other })
      end

      # What is known of a shape that is one of these.
      def self.either(shapes)
        throw :unknown unless shapes.uniq(&:size).one?
        shapes.transpose.map { |lengths| lengths.first if lengths.uniq.size == 1 }
      end

      def self.same(length, other)
        throw :unknown if length && other && length != other
        length || other
      end

      def self.axis(axis, rank)
        (axis.is_a?(Integer) && axis >= -rank && axis < rank) ? axis % rank : throw(:unknown)
      end

      def self.with(dims, axis, length) = dims.dup.tap { |copy| copy[axis(axis, dims.size)] = length }

      def self.reduce(dims, axes, keep)
        reduced = axes.map { |axis| axis(axis, dims.size) }
        return dims.each_with_index.map { |length, axis| reduced.include?(axis) ? 1 : length } if keep

        dims.reject.with_index { |_, axis| reduced.include?(axis) }
      end

      def self.sum(lengths) = (lengths.compact.sum if lengths.all?)

      def self.product(lengths) = (lengths.compact.reduce(1, :*) if lengths.all?)

      # The positions that a strided slice takes from an axis.
      def self.stride(length, first, last, step)
        throw :unknown if step.zero?
        low, high = step.positive? ? [0, length] : [-1, length - 1]
        from, to = [first, last].map { |bound| (bound.negative? ? bound + length : bound).clamp(low, high) }
        (from...to).step(step)
      end

      # The shape after sliding a window over the height and width of NHWC images.
      def self.slide(images, window, channels, options)
        throw :unknown unless images.size == 4
        return [images[0], nil, nil, channels] if options[:ceil_mode]

        strides, dilations, padding = options.values_at(:strides, :dilations, :padding)
        places = [1, 2].map do |axis|
          stride, dilation = [strides, dilations || [1] * 4].map { |list| list[axis] if list.is_a?(Array) }
          throw :unknown unless [stride, dilation].all? { |step| step.is_a?(Integer) && step.positive? }
          taps = window[axis - 1]
          places(images[axis], taps && (taps - 1) * dilation.to_i + 1, stride, padding.is_a?(Array) ? padding[axis] : padding)
        end
        [images[0], *places, channels]
      end

      def self.places(length, span, stride, padding)
        return unless length
        return (length + stride - 1) / stride if %w[SAME SAME_LOWER].include?(padding)
        return unless span
        return unless padding == "VALID" || padding.is_a?(Array)

        room = length - span + (padding.is_a?(Array) ? padding.sum : 0)
        room / stride + 1 if room >= 0
      end
      private_class_method :places
    end
  end
end
