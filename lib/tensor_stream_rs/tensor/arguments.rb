# frozen_string_literal: true

module TensorStreamRs
  class Tensor
    # Checks what users pass, so that the extension sees only the classes and ranges that it expects.
    # @api private
    module Arguments
      def self.kind(value, wanted) = value.is_a?(wanted) ? value : refuse("a #{wanted}", value)

      def self.dtype(name) = ((name in Symbol | String) && name.to_s.ascii_only?) ? name.to_sym : refuse("a dtype", name)

      def self.integers(values)
        return values if values.is_a?(Array) && values.all? { |value| value.is_a?(Integer) && value.bit_length < 64 }

        refuse("Integers of up to 64 bits", values)
      end

      def self.shape(sizes)
        unless sizes.is_a?(Array) && sizes.all?(Integer) && sizes.none?(&:negative?)
          refuse("a shape, which is an Array of Integers from 0 up", sizes)
        end
        raise LimitError, "the size of shape #{sizes} overflows" if sizes.any? { |size| size.bit_length >= 64 }

        sizes
      end

      def self.permutation(axes, rank)
        in_order = Array.new(rank) { |axis| axis }
        return in_order.reverse if axes.empty?

        order = integers(axes).map { |axis| axis.negative? ? axis + rank : axis }
        (order.sort == in_order) ? order : refuse("each of the #{rank} axes once", axes)
      end

      def self.tolerance(value) = (value in 0..) ? value.to_f : refuse("a tolerance from 0 up", value)

      # The first row of a Range and the row after its last, as Array reads it.
      def self.bounds(range, shape)
        count = row_count(shape)
        first, last = integers([range.begin || 0, range.end || count]).map { |row| row.negative? ? row + count : row }
        raise TensorStream::ValueError, "rows #{range} are outside shape #{shape}" unless first && last && first.between?(0, count)

        [first, (range.exclude_end? ? last : last + 1).clamp(first, count)]
      end

      def self.steps(sequence, shape)
        Array.new(row_count(shape)) { |row| row }[sequence] || raise(RangeError)
      rescue RangeError, ArgumentError, TypeError
        raise TensorStream::ValueError, "rows #{sequence.inspect} are outside shape #{shape}"
      end

      def self.row_count(shape) = shape.first || raise(TensorStream::ValueError, "a scalar has no rows")

      def self.refuse(expected, value) = raise(TensorStream::ValueError, "expected #{expected}, not #{value.inspect[0, 80]}")
      private_class_method :row_count, :refuse
    end
    private_constant :Arguments
  end
end
