# frozen_string_literal: true

module TensorStreamRs
  module Training
    # How a net had come by its weights when a fit began: drawn, loaded, or left by which fits. Unlike the weights
    # themselves, that is the same whenever a program is run again, with any seed and on any machine.
    class Lineage
      def initialize(network)
        @weights = network.weights
        @origins = @weights.transform_values(&:origin)
      end

      def digest = Training.digest(@origins.sort)

      def all_from?(run_id) = @origins.values.all?(run_id)

      # Notes that a run with checkpoints left the weights as they now are.
      def note_run(run_id)
        @weights.each_value { |weight| weight.settle(run_id) }
      end

      # Notes that a fit with no checkpoints changed some of them.
      def note_fit
        origin = "fit #{digest}"
        @weights.each_value { |weight| weight.settle(origin) unless weight.settled? }
      end

      # Notes that the fit took no step, so each weight keeps the origin that it had.
      def note_nothing
        @weights.each { |path, weight| weight.settle(@origins.fetch(path)) }
      end
    end
  end
end
