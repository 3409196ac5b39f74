# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Inputs and labels, as tensors with equally many rows.
    class Table
      # Which argument a tensor came from, and its key if that was a Hash.
      Column = Struct.new(:side, :key) do
        def to_s = key.nil? ? side.name : "#{side}[#{key.inspect}]" # steep:ignore
      end

      attr_reader :columns, :tensors

      def self.from(x, y = nil)
        given = {x:, y:}.select { |side, value| value || side == :x }.flat_map do |side, value|
          Training.refuse("#{side} is an empty Hash") if value.is_a?(Hash) && value.empty?
          value.is_a?(Hash) ? value.map { |key, part| [Column.new(side, key), part] } : [[Column.new(side, nil), value]]
        end
        new(given.map(&:first), given.map { |column, value| convert(column, value) }).tap(&:check_rows)
      end

      def self.convert(column, value)
        raise TensorStream::ValueError, "it is missing" if value.nil?

        tensor = Tensor.new(value)
        raise TensorStream::ValueError, "it holds strings; number each category, or convert the text to numbers" if tensor.dtype == :string
        raise TensorStream::ValueError, "it is one value, and not rows" if tensor.rank.zero?

        (tensor.dtype == :float64) ? tensor.cast(:float32) : tensor
      rescue TensorStream::ValueError => error
        blank = value.index { |row| [row].flatten.include?(nil) } if value.is_a?(Array)
        Training.refuse("cannot use #{column}: #{blank ? "row #{blank} has a nil" : error.message}")
      end
      private_class_method :convert

      def initialize(columns, tensors)
        @columns, @tensors = columns, tensors
      end

      def rows = tensors.fetch(0).shape.fetch(0)

      def [](chosen) = Table.new(columns, tensors.map { |tensor| tensor[chosen] })

      def inputs = columns.count { |column| column.side == :x }.then { |count| Table.new(columns.first(count), tensors.first(count)) }

      def check_rows
        counts = tensors.map { |tensor| tensor.shape.first }
        other = counts.index { |count| count != rows }
        Training.refuse("#{columns[0]} has #{rows} rows, but #{columns[other]} has #{counts[other]}") if other
        Training.refuse("#{columns[0]} has no rows") if rows.zero?
      end

      def column_with_nan
        tensors.index { |tensor| tensor.dtype == :float32 && !tensor.reshape(-1).to_a.all?(&:finite?) }&.then { |at| columns[at] }
      end
    end
  end
end
