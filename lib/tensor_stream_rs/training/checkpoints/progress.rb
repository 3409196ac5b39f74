# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Where a fit stands. Every random draw follows from the seed and the step.
    #
    # - `step` counts all of the trainer's steps. `first_step` is where this run began, and `epoch_step` where this epoch did.
    # - `position` is its place in the data.
    # - `best` and `waited` are early stopping's.
    # - `stopped_within` is the `epochs:` of the fit whose block stopped it.
    Progress = Struct.new(:seed, :step, :first_step, :epoch_step, :position, :history, :best, :waited, :stopped_within, keyword_init: true)

    class Progress
      def self.start(seed, step)
        new(seed:, step:, first_step: step, epoch_step: step, position: Position.new(step, 0, Fingerprint::NONE), history: [], waited: 0)
      end

      # @param fields [Hash{Symbol => Object}] as JSON gives {#dump} back
      def self.parse(fields)
        place = fields.fetch(:position)
        read = place[:fingerprint]
        fingerprint = read ? Fingerprint.new(read.fetch(:batches), read.fetch(:crc)) : Fingerprint::NONE
        new(**fields.slice(*members), position: Position.new(place.fetch(:pass), place.fetch(:batches), fingerprint))
      end

      def dump = to_h.merge(position: position.to_h.merge(fingerprint: position.fingerprint.to_h))
    end
  end
end
