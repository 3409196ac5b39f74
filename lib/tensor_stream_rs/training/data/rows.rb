# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Data in memory, cut into batches. Like a {Stream}, it gives cheap `items`, and makes a {Batch} of any of them.
    class Rows
      # How many rows an {#outline} reads, at most.
      OUTLINE_ROWS = 64

      # @return [Table] all the rows
      attr_reader :table

      attr_reader :batch_size

      # @param numbers [Array<Integer>, nil] the rows to use, if not all
      def initialize(table, team, batch_size:, shuffle: false, numbers: nil)
        @table = table
        @team = team
        @batch_size = Training.count(batch_size, "batch_size")
        @shuffle = shuffle
        @numbers = numbers
      end

      def stream? = false

      # The batches in one pass.
      def size = (rows - 1) / batch_size + 1

      # @return [RowPass] each batch's row numbers
      def items(seed)
        order = @numbers
        order = (order || (0...rows).to_a).shuffle(random: Random.new(seed)) if @shuffle
        RowPass.new(order, rows, batch_size)
      end

      def pass(seed) = items(seed)

      def batch(numbers) = Batch.new(table, numbers, @team)

      # Rows that show the data's columns and shapes.
      def sample(_item) = table

      # Holds a share of the rows out. They are the same ones for every trainer, so that no later stage trains on them.
      # Data that is not shuffled may be a time series, so its last rows are taken.
      # @return [Array(Rows, Rows)] the rest, and those held out
      def split(share)
        held = (rows * share).round
        unless held.between?(1, rows - 1)
          Training.refuse("validation: #{share} of #{rows} rows leaves one part empty")
        end

        order = (0...rows).to_a
        order.shuffle!(random: Random.new(0)) if @shuffle
        training = Rows.new(table, @team, batch_size:, shuffle: @shuffle, numbers: order.first(rows - held).sort)
        validation = Rows.new(table, @team, batch_size:, numbers: order.last(held).sort)
        [training, validation]
      end

      # What tells this data from other data.
      def identity(_item)
        sides = {"x" => %i[x], "y" => %i[y present], "sample_weights" => %i[sample_weights]}
        checksums = sides.transform_values { |names| Run.digest(table.checksums(*names)) }
        checksums.merge("number of rows" => rows, "batch_size" => batch_size, "shuffle" => @shuffle ? true : false)
      end

      # As {#identity}, but cheap enough for every fit: it reads only evenly spaced rows.
      def outline
        @outline ||= begin
          spaced = table[0.step(table.rows - 1, table.rows.fdiv(OUTLINE_ROWS).ceil).to_a]
          Training.digest([spaced.checksums(:x, :y, :present, :sample_weights), rows, batch_size, @shuffle])
        end
      end

      def bookmark_key(_sample) = outline

      # Where a later fit goes on: in the same pass, and so in the same order.
      def continued(position, _first_step) = position

      private

      def rows = @numbers&.size || table.rows
    end
  end
end
