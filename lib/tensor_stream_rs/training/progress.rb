# frozen_string_literal: true

require "json"

module TensorStreamRs
  module Training
    # Where a fit stands. With the variables it is all that a checkpoint holds, as every random draw follows from the seed and the step.
    #
    # `step` counts all of the trainer's steps, `first_step` is where this fit began, and `epoch_step` where this epoch did.
    Progress = Struct.new(:version, :seed, :step, :first_step, :epoch_step, :rows_per_step, :tally, :history, :best, :waited, :stopped)

    class Progress
      VERSION = 1

      def self.start(seed, step) = new(VERSION, seed, step, step, step, nil, [[], [], []], [], nil, 0, false)

      def self.parse(text)
        fields = JSON.parse(text, symbolize_names: true, allow_nan: true)
        raise FormatError, "a later version of this gem wrote the checkpoint" unless fields[:version] == VERSION

        start(0, 0).tap { |progress| fields.each { |name, value| progress[name] = value } }
      end

      def dump = JSON.generate(to_h, allow_nan: true)
    end
  end
end
