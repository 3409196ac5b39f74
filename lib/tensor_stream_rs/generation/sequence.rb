# frozen_string_literal: true

module TensorStreamRs
  module Generation
    # The tokens that a {Decoder} has read in one call of {Model#generate}, and their caches.
    class Sequence
      # @param feeds [Hash{TensorStream::Tensor => Tensor}] those that stay the same
      # @param fixed [Array<Decoder::Cache>] the caches that the prompt's run computes, and that then stay the same
      def initialize(decoder, session, feeds, fixed)
        @decoder = decoder
        @session = session
        @feeds = feeds
        @has_inputs = !feeds.empty?
        @ids = []
        @caches = decoder.growing + fixed
        @latest = []
        @caches.each { |cache| feeds[cache.past] = cache.empty }
      end

      # @param ids [Array<Integer>] the tokens that follow those that it has read
      # @return [Tensor] the logits of the token after them, which last until the next call
      def read(ids)
        # A decoder without caches reads everything again.
        start = @decoder.growing.empty? ? 0 : @ids.size
        @ids.concat(ids)
        @decoder.roles.each { |role, input| @feeds[input] = feed_for(role, start, input.data_type) }

        results = run([@decoder.last_logits, *@caches.map(&:present)])
        replace_latest(results)
        @caches.zip(results.drop(1)) { |cache, present| @feeds[cache.past] = present }
        @caches = @decoder.growing
        results.fetch(0)
      end

      def close = @latest.each { |tensor| release(tensor) }

      private

      # The fixed caches come last, and so outlive the shorter lists of later runs.
      def replace_latest(results)
        @latest.first(results.size).each { |tensor| release(tensor) }
        @latest[0, results.size] = results
      end

      # Ruby's collector would let the caches and the logits of many calls pile up.
      def release(tensor) = tensor.__send__(:native_release)

      def feed_for(role, start, dtype)
        case role
        when :ids then [@ids[start..]]
        when :mask then Tensor.new(1).cast(dtype).broadcast_to([1, @ids.size])
        when :positions then [(start...@ids.size).to_a]
        when :cache_positions then (start...@ids.size).to_a
        when :use_cache then [start.positive?]
        end
      end

      def run(fetches)
        @session.run_flat(fetches, @feeds, :tensor)
      rescue TensorStream::Evaluator::EvaluatorExcecutionException, TensorStream::InvalidArgumentError => error
        raise TensorStream::ValueError, "the model failed on #{likely_cause}: #{error.message}"
      end

      # No file says how many positions it has. Beyond them, some lookup in a table fails. Once a run has worked, only
      # the length has changed.
      def likely_cause
        too_long = "#{@ids.size} tokens, which may be more than it has positions for"
        return too_long if @latest.any?

        causes = []
        causes << "inputs: whose shapes may not suit each other or a batch of one" if @has_inputs
        causes << too_long if @ids.size > 1
        causes.empty? ? "its first token" : causes.join(", or on ")
      end
    end
  end
end
