# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One batch: this rank's rows, how many of them count, and how many all ranks have. A rank that gets none takes one that does not count.
    Batch = Struct.new(:table, :rows, :total)

    # Cuts data into batches, or reads the user's.
    class Batches
      class << self
        def labelled(x, y, team, batch_size:, shuffle: false, limit: nil, default_size: 32)
          return new(Table.from(x, y), team, Training.count(batch_size || default_size, "batch_size"), shuffle, limit) unless y.nil?

          Training.refuse("y is missing; without it, x must be an Enumerable of [x, y] batches") unless x.is_a?(Array) || stream?(x)
          streamed(x, team, batch_size, limit) do |batch|
            if !(batch in [_, _]) || batch.any?(Numeric) || batch[1].nil?
              Training.refuse("y is missing, so each item of x must be a batch, [x, y]")
            end
            Table.from(batch[0], batch[1])
          end
        end

        def validation(given, team, batch_size)
          return labelled(given, nil, team, batch_size: nil) unless given.is_a?(Array)

          if given in [_, _]
            labelled(given[0], given[1], team, batch_size:)
          else
            Training.refuse("validation must be [x, y]; for an Array of batches, give its each")
          end
        rescue TensorStream::ValueError => error
          raise error.exception("validation: #{error.message}"), cause: nil
        end

        def unlabelled(x, batch_size)
          if stream?(x)
            streamed(x, Team::SOLO, batch_size, nil) { |batch| Table.from(batch) }
          else
            new(Table.from(x), Team::SOLO, Training.count(batch_size || 256, "batch_size"), false, nil)
          end
        end

        private

        def stream?(x) = x.respond_to?(:call) || (x.is_a?(Enumerable) && !(x in Array | Hash))

        def streamed(source, team, batch_size, limit, &block)
          Training.refuse("batch_size cannot change batches that are already made") if batch_size
          new(source, team, nil, false, limit, &block)
        end
      end

      attr_reader :batch_size

      def initialize(source, team, batch_size, shuffle, limit, &convert)
        @source, @team, @batch_size, @shuffle, @limit, @convert = source, team, batch_size, shuffle, limit, convert
      end

      # All the rows, if they are in memory.
      def whole = (@source if @batch_size)

      # The batches in an epoch, if that is known.
      def size
        own = @batch_size ? (@source.rows - 1) / @batch_size + 1 : (@source.size if @source.respond_to?(:size))
        [own, @limit].grep(Integer).min
      end

      def each(seed = 0, &block)
        return enum_for(:each, seed) unless block

        rows = @batch_size
        rows ? cut(Random.new(seed), rows, &block) : read(Random.new(seed), &block)
      end

      private

      def cut(random, batch_size)
        order = (0...@source.rows).to_a.shuffle!(random:) if @shuffle
        size.to_i.times do |number|
          first = number * batch_size
          total = [batch_size, @source.rows - first].min
          yield share(total) { |start, count| @source[order ? order[first + start, count] : (first + start...first + start + count)] }
        end
      end

      def read(random, &block)
        source, limit = @source.respond_to?(:call) ? @source.call(random) : @source, @limit
        Training.refuse("the lambda must give an Enumerable of batches, not #{source.class}") unless source.is_a?(Enumerable)
        made = (limit ? source.lazy.take(limit) : source.lazy).map do |batch|
          table = @convert.call(batch)
          share(table.rows) { |start, count| (count == table.rows) ? table : table[start...start + count] }
        end
        Training.refuse("the Enumerable gave no batches; it must give them again for each epoch") if ReadAhead.each(made, &block).zero?
      end

      def share(total)
        start, count = @team.part(total)
        Batch.new(count.zero? ? yield(0, 1) : yield(start, count), count, total)
      end
    end
  end
end
