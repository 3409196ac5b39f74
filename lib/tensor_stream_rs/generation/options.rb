# frozen_string_literal: true

module TensorStreamRs
  module Generation
    # The checked sampling options of one call of {Model#generate}, and its random numbers.
    class Options
      NO_TOP_K = 1 << 31

      attr_reader :max_tokens, :temperature, :top_k, :top_p, :random

      def initialize(max_tokens:, temperature:, top_k:, top_p:, seed:)
        check(:max_tokens, max_tokens, "an Integer from 0 up") { integer?(max_tokens, 0..) }
        check(:temperature, temperature, "a number from 0 up") { temperature.nil? || number?(temperature, 0..) }
        check(:top_k, top_k, "an Integer from 1 up") { top_k.nil? || integer?(top_k, 1..) }
        check(:top_p, top_p, "a number above 0 and at most 1") { top_p.nil? || (number?(top_p, ..1) && top_p > 0) }
        check(:seed, seed, "an Integer") { seed.nil? || seed.is_a?(Integer) }

        @max_tokens = max_tokens
        @temperature = temperature.to_f
        @top_k = top_k || NO_TOP_K
        @top_p = (top_p || 1).to_f
        @random = Random.new(seed || Random.new_seed)
      end

      def greedy? = temperature.zero?

      private

      def check(name, value, wanted)
        return if yield

        raise TensorStream::ValueError, "#{name} must be #{wanted}, not #{value.inspect}"
      end

      def integer?(value, range) = value.is_a?(Integer) && range.cover?(value)

      def number?(value, range) = value.is_a?(Numeric) && value.real? && value.finite? && range.cover?(value)
    end
  end
end
