# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A value that is `queries * keys * scale + bias`, where the keys are a {CacheView}, or is made from that. Each
    # `after_` method gives what an op makes of it, or nil if that is no step of attention.
    # - `scale`: a float32 scalar
    # - `bias`: floats, or nil
    # - `stage`: `:scores`; `:weights`, their softmax; `:nan_flags`, where those are NaN; or `:guarded`, the weights
    #   with zeros there
    CachedScores = Struct.new(:queries, :keys, :scale, :bias, :stage, keyword_init: true)

    class CachedScores
      include Building

      # Adding a number this low to a score gives that number, so it is the same as putting it in the score's place.
      ABSORBING = -1e38

      def self.of(queries, keys)
        new(queries: queries.widened, keys:, scale: keys.scale || Value.from(1.0, :float32), stage: :scores)
      end

      # @return [Value, nil] a float tensor of one element, as a float32 scalar
      def self.factor(value)
        dims = value.dims
        value.widened.scalar if dims && dims.size <= 4 && dims.all?(1) && value.widened.dtype == :float32
      end

      def after_scaling(factor)
        changed(scale: scale * factor) if stage == :scores && bias.nil?
      end

      def after_adding(addend)
        return unless stage == :scores && fits?(addend)

        changed(bias: bias ? bias.widened + addend.widened : addend)
      end

      # @param visible [Value] booleans, where the scores are kept
      # @param filler [Value] what the others become
      def after_masking(visible, filler)
        lowest = CachedScores.factor(filler)
        return unless stage == :scores && fits?(visible) && lowest&.constant && lowest.known <= ABSORBING

        changed(bias: where(visible, bias&.widened || 0, lowest))
      end

      def after_softmax(axis)
        changed(stage: :weights) if stage == :scores && [-1, 3].include?(axis)
      end

      def after_nan_test
        changed(stage: :nan_flags) if stage == :weights
      end

      # `where(flags, filler, self)`
      def after_guard(flags, filler)
        return unless stage == :weights && flags.is_a?(CachedScores) && flags.stage == :nan_flags

        are_own_flags = %i[queries keys scale bias].all? { |field| flags[field].equal?(self[field]) }
        changed(stage: :guarded) if are_own_flags && CachedScores.factor(filler)&.known == 0
      end

      private

      def changed(**fields) = CachedScores.new(**to_h.merge(fields))

      def fits?(value) = !value.dims.nil? && value.rank <= 4
    end
  end
end
