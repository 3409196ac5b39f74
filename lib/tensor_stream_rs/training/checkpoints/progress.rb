# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Where a fit stands. Every random draw follows from the seed and the step.
    #
    # - `step` counts all of the trainer's steps. This run began at `first_step`, and this epoch at `epoch_step`.
    # - `position` is its place in the data.
    # - `best` is the score of the best epoch, and `waited` early stopping's count of the epochs since.
    # - `stopped_within` is the `epochs:` of the fit whose block stopped it.
    # - `schedule_log` is a {ScheduleLog}.
    Progress = Struct.new(
      :seed, :step, :first_step, :epoch_step, :position, :history, :best, :waited, :stopped_within, :schedule_log,
      keyword_init: true
    )

    class Progress
      def self.start(seed, step)
        position = Position.new(step, 0, Fingerprint::NONE)
        schedule_log = ScheduleLog.new
        new(seed:, step:, first_step: step, epoch_step: step, position:, history: [], waited: 0, schedule_log:)
      end

      # @param fields [Hash{Symbol => Object}] as JSON gives {#dump} back
      def self.parse(fields)
        place = fields.fetch(:position)
        saved = place[:fingerprint]
        fingerprint = saved ? Fingerprint.new(saved.fetch(:batches), saved.fetch(:crc)) : Fingerprint::NONE
        position = Position.new(place.fetch(:pass), place.fetch(:batches), fingerprint)
        schedule_log = ScheduleLog.new(fields.fetch(:schedule_log, []))
        new(**fields.slice(*members), position:, schedule_log:)
      end

      def dump
        place = position.to_h.merge(fingerprint: position.fingerprint.to_h)
        to_h.merge(position: place, schedule_log: schedule_log.dump)
      end
    end
  end
end
