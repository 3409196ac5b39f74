# frozen_string_literal: true

module TensorStreamRs
  # Text in aligned columns.
  # @api private
  module Table
    WIDEST = 60

    # @param right [Integer] how many of the first columns are numbers
    def self.format(rows, right:)
      cells = rows.map do |row|
        row.map(&:to_s).map { |cell| (cell.size > WIDEST && cell != row.last) ? "#{cell[0, WIDEST - 3]}..." : cell }
      end
      widths = cells.transpose.map { |column| column.map(&:size).max.to_i }
      cells.map do |row|
        row.each_with_index.map { |cell, at| (at < right) ? cell.rjust(widths.fetch(at)) : cell.ljust(widths.fetch(at)) }.join("  ").rstrip
      end.join("\n")
    end

    def self.bytes(count)
      unit, size = {"GB" => 1e9, "MB" => 1e6, "kB" => 1e3}.find { |_, scale| count >= scale }
      size ? "#{(count / size).round(1)} #{unit}" : "#{count} B"
    end
  end
end
