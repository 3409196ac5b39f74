# frozen_string_literal: true

module TensorStreamRs
  class Tensor
    # A tensor as aligned rows. It reads only the elements that it shows.
    # @api private
    class Printer
      MOST_ELEMENTS = 1000
      EDGE = 3
      LONGEST_STRING = 40
      DIGITS = {float16: 4, float32: 7}.freeze

      def initialize(tensor)
        @tensor = tensor
      end

      def to_s
        return "[]" if @tensor.size.zero?

        cells = read([], shown_positions)
        lay_out(cells, 0, [cells].flatten.compact.map(&:size).max || 0)
      end

      private

      # For each axis the positions to show, with nil for those left out. Outer axes get what inner ones leave.
      def shown_positions
        return @tensor.shape.map { |length| Array(0...length) } if @tensor.size <= MOST_ELEMENTS

        room = MOST_ELEMENTS
        @tensor.shape.reverse.map do |length|
          count = [length, 2 * EDGE, room].min
          room /= count
          (count == length) ? Array(0...length) : [*0...(count + 1) / 2, nil, *(length - count / 2)...length]
        end.reverse
      end

      def read(index, axes)
        positions, *inner = axes
        positions ? positions.map { |position| position && read([*index, position], inner) } : cell(@tensor[*index])
      end

      def cell(value)
        digits = DIGITS[@tensor.dtype]
        return Float(format("%.#{digits}g", value)).to_s if digits && value.finite?

        (value.is_a?(String) && value.size > LONGEST_STRING) ? "#{value[0, LONGEST_STRING].inspect}..." : value.inspect
      end

      def lay_out(cells, depth, width)
        return "..." if cells.nil?
        return cells.rjust(width) if cells.is_a?(String)

        below = @tensor.rank - depth - 1
        separator = below.zero? ? ", " : ",#{"\n" * [below, 2].min}#{" " * (depth + 1)}"
        "[#{cells.map { |part| lay_out(part, depth + 1, width) }.join(separator)}]"
      end
    end
    private_constant :Printer
  end
end
