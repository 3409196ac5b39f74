# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Attention
      # Checks and converts the arguments of `scaled_dot_product_attention`.
      # @api private
      module Checks
        SEED_LIMIT = 2**47

        class << self
          # Each shape is [batch..., heads, tokens, features], or nil if its rank is unknown.
          def shapes(check, queries, keys, values)
            unless Dims.agree?(keys&.slice(0...-1), values&.slice(0...-1))
              check.refuse("k of shape #{keys} and v of shape #{values} may differ only in their last axis")
            end
            return unless queries && keys

            unless queries.size == keys.size && Dims.agree?(batch_and_features(queries), batch_and_features(keys))
              check.refuse("q of shape #{queries} does not suit k of shape #{keys}")
            end
            head_counts(check, queries[-3], keys[-3])
          end

          # A Float, or nil for the default.
          def scale(check, scale)
            return if scale.nil?
            return Float(scale) if scale.is_a?(Numeric) && scale.real? && scale.finite?

            check.refuse("scale must be a finite number, not #{scale.inspect}")
          end

          def mask(check, mask, queries)
            return if mask.nil?

            given = check.tensor(mask, "the mask")
            type = given.data_type
            return given if type == :boolean

            check.refuse("the mask must be boolean or floating-point, not #{type}") if Types.integer?(type)
            check.float(mask, "the mask", like: queries)
          end

          # The op's dropout inputs, or none for a rate of 0. The seed is a node, so that the gradient of one run drops
          # the same weights as its forward pass.
          def rate_and_seed(check, rate)
            unless rate.is_a?(TensorStream::Tensor)
              in_range = rate.is_a?(Numeric) && rate.real? && rate >= 0 && rate < 1
              check.refuse("dropout must be in [0, 1), not #{rate.inspect}") unless in_range
              return [] if rate.zero?
            end

            rate_tensor = check.ranked(check.float(rate, "dropout"), 0..0, "dropout")
            seed = TF.random_uniform([], maxval: SEED_LIMIT, dtype: :int64)
            [rate_tensor, seed]
          end

          private

          def batch_and_features(dims) = dims[0...-3].to_a + [dims.last]

          def head_counts(check, query_heads, key_heads)
            return unless query_heads && key_heads&.positive?
            return if (query_heads % key_heads).zero?

            check.refuse("#{key_heads} heads of k do not divide #{query_heads} heads of q")
          end
        end
      end
    end
  end
end
