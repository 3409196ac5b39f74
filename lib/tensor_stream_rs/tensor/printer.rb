# frozen_string_literal: true

module TensorStreamRs
  class Tensor
    # Prints a tensor as aligned rows, with "..." in the middle of a large one. It reads only the elements that it
    # shows.
    # @api private
    class Printer
      MOST_ELEMENTS = 1000
      # How many positions are shown at each end of a shortened axis.
      EDGE_ITEMS = 3
      LONGEST_STRING = 40
      SIGNIFICANT_DIGITS = {float16: 4, float32: 7}.freeze

      def initialize(tensor)
        @tensor = tensor
      end

      def to_s
        return "[]" if @tensor.size.zero?

        cells = read_cells([], shown_positions)
        width = [cells].flatten.compact.map(&:size).max || 0
        lay_out(cells, 0, width)
      end

      private

      # For each axis, the positions to show, with one nil for those left out.
      def shown_positions
        return @tensor.shape.map { |length| Array(0...length) } if @tensor.size <= MOST_ELEMENTS

        # Inner axes choose first, and outer ones share what room is left.
        room = MOST_ELEMENTS
        innermost_first = @tensor.shape.reverse.map do |length|
          count = [length, 2 * EDGE_ITEMS, room].min
          room /= count
          edge_positions(length, count)
        end
        innermost_first.reverse
      end

      def edge_positions(length, count)
        return Array(0...length) if count == length

        tail_count = count / 2
        head = (0...count - tail_count)
        tail = (length - tail_count...length)
        [*head, nil, *tail]
      end

      # The text of each shown element under `index`, in nested Arrays.
      def read_cells(index, remaining_axes)
        positions, *inner_axes = remaining_axes
        return cell(@tensor[*index]) unless positions

        positions.map { |position| position && read_cells([*index, position], inner_axes) }
      end

      def cell(value)
        # A float32 0.1 would otherwise print as 0.10000000149011612.
        digits = SIGNIFICANT_DIGITS[@tensor.dtype]
        return Float(format("%.#{digits}g", value)).to_s if digits && value.finite?
        return "#{value[0, LONGEST_STRING].inspect}..." if value.is_a?(String) && value.size > LONGEST_STRING

        value.inspect
      end

      def lay_out(cells, axis, width)
        return "..." if cells.nil?
        return cells.rjust(width) if cells.is_a?(String)

        parts = cells.map { |part| lay_out(part, axis + 1, width) }
        "[#{parts.join(separator(axis))}]"
      end

      # Elements share a line, rows have one each, and matrices have a blank line between them.
      def separator(axis)
        inner_rank = @tensor.rank - axis - 1
        return ", " if inner_rank.zero?

        line_breaks = "\n" * [inner_rank, 2].min
        indent = " " * (axis + 1)
        ",#{line_breaks}#{indent}"
      end
    end
    private_constant :Printer
  end
end
