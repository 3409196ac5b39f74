# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A fit's place in its data. `pass` numbers a pass by the step at which it began, and so seeds its order.
    # `fingerprint` covers as much of the run's first pass as has been read.
    Position = Struct.new(:pass, :batches, :fingerprint)

    # Reads the batches of step after step, and goes on where it left off, from one epoch to the next.
    class Cursor
      # @param fingerprints [Boolean] whether to checksum the first pass, so that a resumed run can compare it
      def initialize(data, seed, first_step, accumulate, fingerprints:)
        @data = data
        @seed = seed
        @accumulate = accumulate
        @fingerprints = fingerprints
        @fingerprint = Fingerprint::NONE
        @first_pass_number = first_step
        @pass_number = first_step
        @batches_to_skip = 0
        @pass = nil
      end

      # The run's first item, which is not used up. Ask before anything else.
      def first_item = pass.peek

      def position = Position.new(@pass_number, @pass&.taken || @batches_to_skip, @fingerprint)

      # Reads again what a run had read of its first pass, and tells whether that is the same. Ask before {#seek}.
      def same_batches?(saved)
        count = saved.fingerprint.batches
        return true if count.zero?

        take_batch until pass.taken == count || pass.finished?
        return false unless @fingerprint == saved.fingerprint

        # If the saved run had finished its first pass, this pass must end at the same batch.
        saved.pass == @first_pass_number || pass.finished?
      end

      # Goes to a saved position. A pass that is not open yet skips to it when its first batch is needed.
      def seek(position)
        close unless position.pass == @pass_number
        @pass_number = position.pass
        @batches_to_skip = position.batches
        opened = @pass
        skip_batches(opened) if opened
      end

      # The batches of one step: fewer, or none, at the end of a pass.
      # @param wrap [Boolean] whether to go on into the next pass instead
      def next_step(wrap:)
        batches = []
        while batches.size < @accumulate
          if pass.finished?
            break unless wrap

            next_pass
          else
            batches << take_batch
          end
        end
        batches
      end

      def next_pass
        @pass_number += pass.taken.fdiv(@accumulate).ceil
        @batches_to_skip = 0
        close
      end

      def close
        @pass&.close
        @pass = nil
      end

      private

      def take_batch
        fingerprinted = fingerprints_next?
        batch = @data.batch(pass.take_next)
        @fingerprint = @fingerprint.add(batch.source) if fingerprinted
        batch
      end

      def fingerprints_next?
        @fingerprints && @pass_number == @first_pass_number && pass.taken == @fingerprint.batches
      end

      def pass = @pass || open_pass

      def open_pass
        opened = @data.pass(@seed * SEED_STRIDE + @pass_number)
        @pass = opened
        skip_batches(opened)
        opened
      end

      def skip_batches(opened)
        until opened.taken >= @batches_to_skip || opened.finished?
          fingerprints_next? ? take_batch : opened.take_next
        end
      end
    end
  end
end
