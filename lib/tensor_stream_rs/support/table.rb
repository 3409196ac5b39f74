# frozen_string_literal: true

module TensorStreamRs
  # Formats the tables that `explain` and `profile` print.
  # @api private
  module Table
    WIDEST_CELL = 60
    BYTE_UNITS = {"GB" => 1e9, "MB" => 1e6, "kB" => 1e3}.freeze

    class << self
      # @param rows [Array<Array>] the headings, and then the rows
      # @param right [Integer] how many of the first columns are aligned to the right
      def format(rows, right:)
        text_rows = rows.map { |row| shortened_cells(row) }
        widths = text_rows.transpose.map { |column| column.map(&:size).max.to_i }
        lines = text_rows.map { |cells| line(cells, widths, right) }
        lines.join("\n")
      end

      # Such as "1.5 MB".
      def bytes(count)
        unit, unit_bytes = BYTE_UNITS.find { |_name, size| count >= size }
        return "#{count} B" unless unit_bytes

        "#{(count / unit_bytes).round(1)} #{unit}"
      end

      private

      # The last cell is kept whole, as it pushes no column aside.
      def shortened_cells(row)
        row.map(&:to_s).map do |cell|
          too_wide = cell.size > WIDEST_CELL && cell != row.last
          too_wide ? "#{cell[0, WIDEST_CELL - 3]}..." : cell
        end
      end

      def line(cells, widths, right)
        padded = cells.each_with_index.map do |cell, column|
          width = widths.fetch(column)
          (column < right) ? cell.rjust(width) : cell.ljust(width)
        end
        padded.join("  ").rstrip
      end
    end
  end
end
