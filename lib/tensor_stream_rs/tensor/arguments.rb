# frozen_string_literal: true

module TensorStreamRs
  class Tensor
    # Checks what users pass to a {Tensor}'s methods, so that the extension sees only the classes and ranges that it
    # expects. Each method gives the checked value, or raises.
    # @api private
    module Arguments
      class << self
        def instance_of(wanted_class, value)
          refuse("a #{wanted_class}", value) unless value.is_a?(wanted_class)
          value
        end

        def dtype(name)
          refuse("a dtype", name) unless (name in Symbol | String) && name.to_s.ascii_only?
          name.to_sym
        end

        def integers(values)
          return values if values.is_a?(Array) && values.all? { |value| value.is_a?(Integer) && value.bit_length < 64 }

          refuse("Integers of up to 64 bits", values)
        end

        def shape(sizes)
          unless sizes.is_a?(Array) && sizes.all?(Integer) && sizes.none?(&:negative?)
            refuse("a shape, which is an Array of Integers from 0 up", sizes)
          end
          raise LimitError, "the size of shape #{sizes} overflows" if sizes.any? { |size| size.bit_length >= 64 }

          sizes
        end

        # The order of axes for a transpose, counted from the start. No axes means all of them, reversed.
        def permutation(axes, rank)
          all_axes = (0...rank).to_a
          return all_axes.reverse if axes.empty?

          order = integers(axes).map { |axis| axis.negative? ? axis + rank : axis }
          refuse("each of the #{rank} axes once", axes) unless order.sort == all_axes
          order
        end

        def tolerance(value)
          refuse("a tolerance from 0 up", value) unless value in (0..)
          value.to_f
        end

        # The rows that a Range selects, read as `Array#[]` reads it.
        # @return [Range] from the first row, and excluding the row after the last
        def row_range(range, shape)
          count = row_count(shape)
          ends = integers([range.begin || 0, range.end || count])
          first, last = ends.map { |row| row.negative? ? row + count : row }
          refuse_rows(range, shape) unless first && last && first.between?(0, count)

          limit = range.exclude_end? ? last : last + 1
          first...limit.clamp(first, count)
        end

        # The rows that a sequence such as `(0..).step(2)` selects.
        def row_list(sequence, shape)
          all_rows = (0...row_count(shape)).to_a
          all_rows[sequence] || refuse_rows(sequence, shape)
        rescue RangeError, ArgumentError, TypeError
          refuse_rows(sequence, shape)
        end

        private

        def row_count(shape)
          shape.first || raise(TensorStream::ValueError, "a scalar has no rows")
        end

        def refuse_rows(rows, shape)
          raise TensorStream::ValueError, "rows #{rows.inspect} are outside shape #{shape}"
        end

        def refuse(expected, value)
          raise TensorStream::ValueError, "expected #{expected}, not #{value.inspect[0, 80]}"
        end
      end
    end
    private_constant :Arguments
  end
end
