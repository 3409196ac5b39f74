# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Batches that the user makes: an Enumerable, or a lambda that makes one from a Random.
    class Stream
      def self.source?(given)
        return true if given.respond_to?(:call)

        given.is_a?(Enumerable) && !(given in Array | Hash)
      end

      # @yieldparam item [Object] one of the user's batches
      # @yieldreturn [Table]
      def initialize(source, team, endless: false, &convert)
        @source = source
        @team = team
        @endless = endless
        @convert = convert
        check_end(source)
      end

      def stream? = true

      def table = nil

      def batch_size = nil

      # The batches in one pass, if that is known.
      def size
        count = @source.size if @source.respond_to?(:size)
        count if count.is_a?(Integer)
      end

      def items(seed)
        return @source unless @source.respond_to?(:call)

        batches = @source.call(Random.new(seed))
        unless batches.is_a?(Enumerable)
          Training.refuse("the lambda must give an Enumerable of batches, not #{batches.class}")
        end

        check_end(batches)
        batches
      end

      def pass(seed) = Pass.new(items(seed))

      def batch(item)
        whole = sample(item)
        Batch.new(whole, 0...whole.rows, @team)
      end

      def sample(item) = @convert.call(item)

      # Its part of the run's description. Only an Array can be read whole before the fit. Of any other source this
      # covers the first batch, and a {Cursor} checks the rest.
      # @param item [Object] the first
      def identity(item)
        known = @source.is_a?(Array) ? @source : [item]
        checksums = known.map { |each_item| sample(each_item).checksums(:x, :y, :present, :sample_weights) }
        {"batches" => Run.digest(checksums), "number of batches" => size}
      end

      # What is known of it without reading it.
      def outline = "#{size} batches"

      # A stream that starts with another batch each time, such as a queue or a new shuffle, goes on by itself, and
      # must not be skipped in. A lambda may vary its inputs with its Random, so its labels alone show its order.
      # @param sample [Table] the first batch
      def bookmark_key(sample)
        checksums = @source.respond_to?(:call) ? sample.checksums(:y) : sample.checksums(:x, :y)
        Training.digest([checksums, size])
      end

      # Where a later fit goes on: in its own first pass, after the batches that have been read.
      def continued(position, first_step) = Position.new(first_step, position.batches, Fingerprint::NONE)

      private

      def check_end(items)
        return if @endless || !items.respond_to?(:size) || items.size != Float::INFINITY

        Training.refuse("the batches have no end; give fit steps_per_epoch: for training, " \
          "or take some with lazy.take(n)")
      end
    end
  end
end
