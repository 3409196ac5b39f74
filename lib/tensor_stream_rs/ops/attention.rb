# frozen_string_literal: true

require_relative "attention/whole_scores"

module TensorStreamRs
  module Ops
    # Attention, on `TensorStream.nn`.
    module Attention
      SEEDS = 2**47
      private_constant :SEEDS

      # `softmax(q k' * scale + mask) v`, computed in tiles, so that its memory grows only in step with the tokens.
      # A query that may see no key gives zeros.
      #
      # @param q [TensorStream::Tensor] of shape [..., heads, queries, features]
      # @param k [TensorStream::Tensor] [..., key heads, keys, features]; neighbouring heads of `q` share a key head
      # @param v [TensorStream::Tensor] like `k`, but with any number of features
      # @param mask [TensorStream::Tensor, nil] broadcast to [..., heads, queries, keys]: booleans that are true where a
      #   query may look, or floats that are added to the scores
      # @param causal [Boolean] query `i` sees only keys 0 to `i`
      # @param scale [Numeric, nil] by default `1 / sqrt(features)`
      # @param dropout [Numeric, TensorStream::Tensor] the share of the weights to drop
      # @return [TensorStream::Tensor] of shape [..., heads, queries, features of `v`]
      def scaled_dot_product_attention(q, k, v, mask:, causal:, scale:, dropout:, name:)
        Composite.build(:scaled_dot_product_attention, name) do |check|
          queries = check.ranked(check.float(q, "q"), 2.., "q")
          keys, values = check.float(k, "k", like: queries), check.float(v, "v", like: queries)
          Attention.check_shapes(check, queries.shape.shape, keys.shape.shape, values.shape.shape)
          finite = scale.is_a?(Numeric) && scale.real? && scale.finite?
          check.refuse("scale must be a finite number, not #{scale.inspect}") unless scale.nil? || finite
          options = {causal: causal ? true : false, scale: scale && Float(scale)}.compact
          inputs = [queries, keys, values, Attention.mask(check, mask, queries), *Attention.rate_and_seed(check, dropout)]
          _op(:index, _op(:attention, *inputs, **options), 0)
        end
      end

      # The second output holds each query's statistics, in the type that attention is computed in.
      computed_type = lambda do |op|
        type = op.promoted(0..2)
        (op.output.eql?(1) && type == :float16) ? :float32 : type
      end
      Inference.define(:attention, type: computed_type, outputs: true) do |op|
        [*op.dims(0)[0...-1], op.output.eql?(0) ? op.dims?(2)&.last : 2]
      end
      Gradients.define_widened :attention do |node, grads, needed|
        next [] unless grads[0]

        inputs = node.inputs.values_at(0..5)
        fused = op(:attention_grad, *inputs, output(node, 0), output(node, 1), grads[0], **settings(node))
        each_needed(needed.first(4)) do |position|
          (position < 3) ? output(fused, position) : unbroadcast(WholeScores.new(self, node, inputs).scores_gradient(grads[0]), inputs[3])
        end
      end

      Inference.define(:attention_grad, type: ->(op) { op.promoted(0..2) }, outputs: true) { |op| op.dims(op.output) }
      Gradients.define_widened :attention_grad do |node, grads, needed|
        through(node, grads, needed) { |*inputs| WholeScores.new(self, node, inputs).gradients(inputs[8]) }
      end

      Inference.define(:attention_dropout) { |op| op.dims(0) }
      Gradients.non_differentiable :attention_dropout

      class << self
        # @api private
        def check_shapes(check, queries, keys, values)
          agree = ->(first, second) { Inference::Dims.agree?(first, second) }
          unless agree.call(keys&.slice(0...-1), values&.slice(0...-1))
            check.refuse("k of shape #{keys} and v of shape #{values} may differ only in their last axis")
          end
          return unless queries && keys

          heads, key_heads = queries[-3], keys[-3]
          fits = queries.size == keys.size && agree.call([*queries[0...-3], queries.last], [*keys[0...-3], keys.last])
          check.refuse("q of shape #{queries} does not suit k of shape #{keys}") unless fits
          if heads && key_heads&.positive? && !(heads % key_heads).zero?
            check.refuse("#{key_heads} heads of k do not divide #{heads} heads of q")
          end
        end

        # @api private
        def mask(check, mask, queries)
          return if mask.nil?

          given = check.tensor(mask, "the mask")
          return given if given.data_type == :boolean

          check.refuse("the mask must be boolean or floating-point, not #{given.data_type}") if Inference::Types.integer?(given.data_type)
          check.float(mask, "the mask", like: queries)
        end

        # @api private
        def rate_and_seed(check, rate)
          unless rate.is_a?(TensorStream::Tensor)
            check.refuse("dropout must be in [0, 1), not #{rate.inspect}") unless rate.is_a?(Numeric) && rate.real? && rate >= 0 && rate < 1
            return [] if rate.zero?
          end
          [check.ranked(check.float(rate, "dropout"), 0..0, "dropout"), TensorStream.random_uniform([], maxval: SEEDS, dtype: :int64)]
        end
      end
    end
  end
end
