# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A fit's place in its data. `pass` numbers a pass by the step at which it began, and so seeds its order.
    # `fingerprint` covers as much of the run's first pass as has been read.
    Position = Struct.new(:pass, :batches, :fingerprint)

    # Reads the batches of step after step, and goes on where it left off, from one epoch to the next.
    class Cursor
      # @param fingerprints [Boolean] whether to checksum the first pass
      def initialize(data, seed, first_step, accumulate, fingerprints:)
        @data = data
        @seed = seed
        @accumulate = accumulate
        @fingerprints = fingerprints
        @fingerprint = Fingerprint::NONE
        @first_number = first_step
        @number = first_step
        @skip = 0
        @pass = nil
      end

      # The run's first item, which is not used up. Ask before anything else.
      def first_item = pass.peek

      def position = Position.new(@number, @pass&.taken || @skip, @fingerprint)

      # Reads again what a run had read of its first pass, and tells whether that is the same. Ask before {#seek}.
      def same_batches?(saved)
        count = saved.fingerprint.batches
        return true if count.zero?

        take_batch until pass.taken == count || pass.finished?
        @fingerprint == saved.fingerprint && (saved.pass == @first_number || pass.finished?)
      end

      # The batches before `position` are passed over when the next one is needed.
      def seek(position)
        close unless position.pass == @number
        @number = position.pass
        @skip = position.batches
      end

      # The batches of one step: fewer, or none, at the end of a pass.
      # @param wrap [Boolean] whether to go on into the next pass instead
      def next_step(wrap:)
        batches = []
        while batches.size < @accumulate
          next_pass if wrap && pass.finished?
          break if pass.finished?

          batches << take_batch
        end
        batches
      end

      def next_pass
        @number += pass.taken.fdiv(@accumulate).ceil
        @skip = 0
        close
      end

      def close
        @pass&.close
        @pass = nil
      end

      private

      def take_batch
        follows_on = @number == @first_number && pass.taken == @fingerprint.batches
        batch = @data.batch(pass.take)
        @fingerprint = @fingerprint.add(batch.source) if @fingerprints && follows_on
        batch
      end

      def pass
        open = @pass ||= Pass.new(@data.items(@seed * SEED_STRIDE + @number))
        open.take until open.taken >= @skip || open.finished?
        open
      end
    end
  end
end
