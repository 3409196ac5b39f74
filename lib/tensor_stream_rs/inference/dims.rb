# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Arithmetic on static shapes, or "dims": Arrays of lengths, with nil for a length that is unknown.
    #
    # A contradiction, such as two lengths that must be equal and are not, throws `:unknown`. That ends the shape rule,
    # and the op fails only if it runs. A rule that wants the error at once uses {Operands#insist}.
    module Dims
      # The dims for what users write as a shape, where -1 also means unknown. nil if the rank is unknown.
      def self.from(shape)
        lengths = Dimension.plain(shape)
        lengths = [lengths] if lengths.is_a?(Integer)
        return unless lengths.is_a?(Array)

        lengths.map { |length| valid_length(Dimension.plain(length)) }
      end

      # `value` if it can be a length, and otherwise nil.
      def self.valid_length(value)
        value if value.is_a?(Integer) && value >= 0
      end

      # NumPy's broadcasting: shapes line up at their last axes, and a length of 1 stretches.
      def self.broadcast(left, right)
        return left if right.empty? || left == right
        return broadcast(right, left) if left.size < right.size

        extra_axes = left.size - right.size
        left.each_with_index.map do |length, axis|
          other = (axis < extra_axes) ? 1 : right[axis - extra_axes]
          next length if other == 1
          next other if length == 1

          merge_lengths(length, other)
        end
      end

      # All that is known about shapes that must be equal.
      def self.merge(shapes)
        throw :unknown if shapes.empty?

        shapes.reduce do |left, right|
          throw :unknown unless left.size == right.size

          left.zip(right).map { |length, other| merge_lengths(length, other) }
        end
      end

      # Whether two shapes can be equal. nil is a shape of unknown rank.
      def self.agree?(left, right)
        return true if left.nil? || right.nil?
        return false unless left.size == right.size

        left.zip(right).all? { |length, other| length.nil? || other.nil? || length == other }
      end

      # What is known about a shape that may be any one of these: the lengths that they have in common.
      def self.common(shapes)
        throw :unknown unless shapes.uniq(&:size).one?

        shapes.transpose.map { |lengths| lengths.first if lengths.uniq.size == 1 }
      end

      # An axis counted from the start.
      def self.axis(axis, rank)
        throw :unknown unless axis.is_a?(Integer) && axis >= -rank && axis < rank

        axis % rank
      end

      # A copy of `dims` with another length at `axis`.
      def self.with(dims, axis, length)
        copy = dims.dup
        copy[axis(axis, dims.size)] = length
        copy
      end

      # A copy of `dims` with a new axis, which is at `axis` in the result.
      def self.insert(dims, axis, length)
        dims.dup.insert(axis(axis, dims.size + 1), length)
      end

      # The shape after reducing over `axes`.
      def self.reduce(dims, axes, keepdims: false)
        reduced = axes.map { |axis| axis(axis, dims.size) }
        if keepdims
          dims.each_with_index.map { |length, axis| reduced.include?(axis) ? 1 : length }
        else
          dims.reject.with_index { |_, axis| reduced.include?(axis) }
        end
      end

      # nil if any length is unknown.
      def self.sum(lengths)
        lengths.compact.sum if lengths.all?
      end

      # nil if any length is unknown.
      def self.product(lengths)
        lengths.compact.reduce(1, :*) if lengths.all?
      end

      # How many numbers there are from `start` up to `limit`.
      def self.range_size(start, limit, step)
        (start...limit).step(step).size.to_i
      end

      # The positions that the slice `start:limit:step` takes from an axis, by Python's rules.
      def self.stride(length, start, limit, step)
        throw :unknown if step.zero?

        lowest = step.positive? ? 0 : -1
        highest = lowest + length
        start += length if start.negative?
        limit += length if limit.negative?
        (start.clamp(lowest, highest)...limit.clamp(lowest, highest)).step(step)
      end

      def self.merge_lengths(length, other)
        throw :unknown if length && other && length != other

        length || other
      end
      private_class_method :merge_lengths
    end
  end
end
