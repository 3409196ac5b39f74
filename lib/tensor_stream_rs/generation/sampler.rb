# frozen_string_literal: true

module TensorStreamRs
  module Generation
    # Picks a token from a vector of logits, in the engine. The random number is fed, so a seed repeats whatever other
    # threads draw.
    class Sampler
      # The inverse of a temperature. As 0 or infinity in float32, it would make NaN of some logits.
      SHARPNESS = (1e-30..1e30)

      def initialize
        @session = TensorStream::Session.new(:rust_evaluator)
        graph = TensorStream::Graph.new
        graph.numerics = :tensorflow
        graph.as_default { build }
      end

      # @param logits [Tensor] a float32 vector
      # @param options [Options]
      # @return [Integer]
      def pick(logits, options)
        choice = options.greedy? ? @likeliest : choice_for(options, logits.size)
        id, highest = @session.run_flat([choice, @highest], feeds(logits, options))
        # The highest is NaN if any logit is. An infinite one still has a likeliest token, but no probabilities.
        return id if highest.finite? || (options.greedy? && highest.positive?)

        raise TensorStream::ValueError, "no token can be chosen, as the model's logits include #{highest}"
      end

      private

      def tf = TensorStream

      def feeds(logits, options)
        return {@logits => logits} if options.greedy?

        {
          @logits => logits,
          @sharpness => (1.0 / options.temperature).clamp(SHARPNESS),
          @top_k => options.top_k.clamp(..logits.size),
          @top_p => options.top_p,
          @draw => options.random.rand
        }
      end

      def choice_for(options, vocabulary)
        return @from_top_k if options.top_k < vocabulary

        (options.top_p < 1) ? @from_nucleus : @from_all
      end

      def build
        @logits = tf.placeholder(:float32, shape: [nil])
        @sharpness = tf.placeholder(:float32, shape: [])
        @top_k = tf.placeholder(:int32, shape: [])
        @top_p = tf.placeholder(:float64, shape: [])
        @draw = tf.placeholder(:float64, shape: [])

        @highest = tf.reduce_max(@logits)
        @likeliest = tf.argmax(@logits, 0)
        @from_all = from_all
        @from_top_k = from_likeliest(@top_k) { |weights| tf.reduce_sum(weights) }
        @from_nucleus = from_nucleus
      end

      # Probabilities, but for a common factor. They are summed in float64, where a long tail is not lost.
      def weights_of(logits)
        tf.cast(tf.exp((logits - @highest) * @sharpness), :float64)
      end

      def from_all
        sums = tf.cumsum(weights_of(@logits))
        drawn_position(sums, tf.reduce_max(sums))
      end

      # The tokens below the cutoff together weigh less than what `top_p` leaves out, so they need no sorting.
      def from_nucleus
        weights = weights_of(@logits)
        total = tf.reduce_sum(weights)
        cutoff = (total - total * @top_p) / tf.cast(tf.size(weights), :float64)
        from_likeliest(tf.maximum(count(weights >= cutoff), 1)) { total }
      end

      # Draws from the fewest of the `candidates` likeliest tokens that have `top_p` of the weight.
      # @yieldreturn [TensorStream::Tensor] the whole weight, given that of each candidate
      def from_likeliest(candidates)
        sorted = tf.top_k(@logits, candidates)
        weights = weights_of(sorted[0])
        sums = tf.cumsum(weights)
        last = tf.minimum(count(sums < yield(weights) * @top_p), candidates - 1)
        tf.gather(sorted[1], drawn_position(sums, tf.gather(sums, last)))
      end

      # The draw is below 1, so this is never a position of no weight.
      def drawn_position(sums, total) = count(sums <= total * @draw)

      def count(flags) = tf.reduce_sum(tf.cast(flags, :int32))
    end
  end
end
