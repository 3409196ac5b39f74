# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A value that is a cache, with its heads perhaps repeated, its last axes swapped, or its elements scaled. Each
    # `after_` method gives the view that an op makes of it, or nil if the op does anything else.
    # - `cache`: a Value of [batch, heads, positions, width], which is stored position-major
    # - `batch`: its first length, read from something that does not grow
    # - `copies`: how many times each head is repeated
    # - `form`: `:plain`; `:transposed`; or `:split`, where the copies have an axis of their own after the heads
    # - `scale`: a float32 scalar, or nil
    CacheView = Struct.new(:cache, :batch, :copies, :form, :scale, keyword_init: true)

    class CacheView
      SWAP_LAST_AXES = [0, 1, 3, 2].freeze

      def self.of(cache, batch) = new(cache:, batch:, copies: 1, form: :plain)

      # Whether it is the cache itself.
      def whole? = form == :plain && copies == 1 && scale.nil?

      # @return [Integer, nil] how many heads the cache has
      def stored_heads = cache.size(1).known

      def positions = cache.size(2)

      # @return [Array<Value>] its lengths, none of which needs it to be computed
      def sizes
        heads = cache.size(1)
        width = cache.size(3)
        return [batch, heads, Value.from(copies), positions, width] if form == :split

        heads *= copies if copies > 1
        (form == :plain) ? [batch, heads, positions, width] : [batch, heads, width, positions]
      end

      def after_unsqueeze(axes)
        changed(form: :split) if form == :plain && copies == 1 && (axes in [2 | -3])
      end

      # @param shape [Array<Value>, nil]
      def after_expand(shape)
        return unless form == :split && copies == 1 && shape && shape.size == 5

        count = shape.fetch(2).known
        return unless count&.positive?

        expanded = changed(copies: count)
        expanded if shape.zip(expanded.sizes).all? { |given, length| given.known == 1 || same?(given, length) }
      end

      # @param shape [Array<Value>, nil] in which one length may be left to follow from the others
      def after_reshape(shape)
        return unless form == :split && shape && shape.size == 4

        joined = changed(form: :plain)
        others = shape.zip(joined.sizes).reject { |given, length| same?(given, length) }
        joined if others.size <= 1 && others.all? { |given, _| given.known == -1 }
      end

      def after_transpose(order)
        changed(form: :transposed) if form == :plain && order == SWAP_LAST_AXES
      end

      def after_scaling(factor) = changed(scale: scale ? scale * factor : factor)

      private

      def changed(**fields) = CacheView.new(**to_h.merge(fields))

      def same?(given, length)
        given.equal?(length) || (!given.constant.nil? && given.known == length&.known)
      end
    end
  end
end
