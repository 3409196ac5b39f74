# frozen_string_literal: true

module TensorStreamRs
  module Training
    # What one of a table's tensors is.
    #
    # - `side` is `:x`, `:y`, `:sample_weights`, `:present` for the mask that tells ragged labels from padding, or
    #   `:lengths` for those of a ragged input's rows.
    # - `key` is its key, if that argument was a Hash.
    # - `dtype` is the type in which the graph takes it.
    Column = Struct.new(:side, :key, :dtype)

    class Column
      def to_s = key.nil? ? side.name : "#{side}[#{key.inspect}]"

      def as(new_dtype) = Column.new(side, key, new_dtype)
    end

    # Inputs and labels, as tensors with equally many rows.
    class Table
      attr_reader :columns, :tensors

      # @param tensors [Hash{Column => Tensor}]
      def self.of(tensors) = new(tensors.keys, tensors.values)

      # @param typed [Boolean, nil] whether each tensor has its column's type, if that is known
      def initialize(columns, tensors, typed = nil)
        @columns = columns
        @tensors = tensors
        @typed = typed
      end

      def rows = tensors.fetch(0).shape.fetch(0)

      # The shape of a row of each tensor.
      def shapes = tensors.map { |tensor| tensor.shape.drop(1) }

      # Some of its rows.
      def [](chosen)
        Table.new(@columns, @tensors.map { |tensor| tensor[chosen] }, typed?)
      end

      # The tensor of a column, in the type that the graph takes. Data stays in its own narrower type until it is fed.
      def typed_tensor(index)
        return @tensors[index] if @typed

        tensor = @tensors[index]
        dtype = @columns[index].dtype
        (tensor.dtype == dtype) ? tensor : tensor.cast(dtype)
      end

      # Batches inherit the answer, so that no step has to ask its tensors for their types.
      def typed?
        known = @typed
        return known unless known.nil?

        @typed = @tensors.map(&:dtype) == @columns.map(&:dtype)
      end

      def to_h = columns.each_with_index.to_h { |column, index| [column, tensors.fetch(index)] }

      # @return [Hash{Column => Tensor}]
      def side(name) = to_h.select { |column, _| column.side == name }

      def inputs = Table.of(side(:x))

      def nan? = tensors.any? { |tensor| Training.nan?(tensor) }

      # @return [Array(Column, Integer), nil] the first column that holds a NaN or an infinity, and that row
      def first_non_finite
        to_h.each do |column, tensor|
          next unless Training.float?(tensor.dtype)

          finite_rows = Scratch.run(tensor.reshape(rows, -1)) { |values| [TF.reduce_all(TF.is_finite(values), 1)] }
          row = finite_rows.fetch(0).to_a.index(false)
          return [column, row] if row
        end
        nil
      end

      # @param sides [Array<Symbol>]
      def checksums(*sides)
        chosen = to_h.select { |column, _| sides.include?(column.side) }
        chosen.map { |column, tensor| [column.side, column.key.to_s, Training.checksum(tensor)] }.sort
      end
    end
  end
end
