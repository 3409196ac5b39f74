# frozen_string_literal: true

module TensorStreamRs
  module Training
    # How a net had come by its weights when a fit began: drawn, loaded, or left by which fit after how much training.
    # Weights that were drawn with no seed differ each time that a program is run, but their lineage does not.
    class Lineage
      def initialize(network)
        @weights = network.weights
        @origins = @weights.transform_values(&:noted_origin)
      end

      # It may read the weights, so ask before the fit changes them.
      def digest
        @digest ||= Training.digest(@weights.transform_values(&:origin).sort)
      end

      def all_from?(run_id) = @origins.values.all? { |origin| origin&.start_with?(run_id) }

      # Notes that a run with checkpoints left the weights as they now are. Its history tells how it went, and is read
      # back unchanged when the program is run again.
      def note_run(run_id, progress)
        origin = "#{run_id} at step #{progress.step} after #{Training.digest(progress.history)}"
        @weights.each_value { |weight| weight.settle(origin) }
      end

      # Notes that a fit with no checkpoints changed some of them.
      # @param outline [String, nil] a digest of what the fit did; nil identifies the weights by their values
      def note_fit(outline)
        origin = "fit #{outline}" if outline
        @weights.each_value { |weight| weight.settle(origin) unless weight.settled? }
      end

      # Notes that the fit took no step, so each weight keeps the origin that it had.
      def note_nothing
        @weights.each { |path, weight| weight.settle(@origins.fetch(path)) }
      end
    end
  end
end
