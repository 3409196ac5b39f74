# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # One import of a loaded model, in a graph of its own. See {Variants}.
    class Variant
      # What a run raises for feeds that do not suit its graph.
      RUN_ERRORS = [
        TensorStream::ValueError, TensorStream::InvalidArgumentError,
        TensorStream::Evaluator::EvaluatorExcecutionException
      ].freeze

      # @return [Results]
      attr_reader :results

      # @return [TensorStream::Session]
      attr_reader :session

      # @return [Array<String>] the inputs with a default that it is fed
      attr_reader :overridden

      # @param trace [Trace, nil] for a variant that holds only for some feeds
      def initialize(definition, overridden: [], trace: nil)
        import = Import.new(definition, inference_only: true, trace:)
        @results = import.build_apart(overridden)
        @overridden = overridden
        @complete = import.complete?
        @ranks_vary = import.ranks_vary?
        @guards = trace ? trace.guards : []
        @session = TensorStream::Session.new(:rust_evaluator)
      end

      # Whether it has all of the model's values.
      def complete? = @complete

      # Whether the model must be traced, since this import of it lacks values or assumes ranks.
      def needs_trace? = !@complete || @ranks_vary

      # Whether the feeds pass its guards.
      def fits?(feeds)
        session.run(@guards, feed_dict: feed_dict(feeds), as: :tensor) unless @guards.empty?
        true
      rescue *RUN_ERRORS
        false
      end

      # @param feeds [Hash{String => Object}] by the inputs' exact names
      # @return [Hash{String => Object}] the value of each of `names`
      def run(names, feeds, as:)
        return run_with_caches(names, feeds) if as == :tensor && !results.caches.growing.empty?

        fetches = names.map { |name| results[name] }
        results.with_hashes(names.zip(fetch(fetches, feeds, as)).to_h)
      end

      def feed_dict(feeds)
        feeds.transform_keys do |name|
          results.inputs[name] or raise TensorStream::ValueError, "only predict can replace the default of #{name}"
        end
      end

      private

      # Each `present` is a view of the engine's own buffer, so that feeding it back copies nothing.
      def run_with_caches(names, feeds)
        fetches = names.map { |name| results.position_major(name) || results[name] }
        names.zip(fetch(fetches, feeds, :tensor)).to_h do |name, tensor|
          [name, results.position_major(name) ? Inputs.present(tensor) : tensor]
        end
      end

      # The guards' values come last. `Session#run` would take longer over its arguments than a small model takes.
      def fetch(fetches, feeds, as)
        session.run_flat(fetches + @guards, feed_dict(feeds), as)
      end
    end
  end
end
