# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Attention with several heads, over sequences of shape `[batch, tokens, width]`.
    class MultiHeadAttention < Layer
      PYTORCH_NAMES = {
        "q_proj_" => "query/",
        "k_proj_" => "key/",
        "v_proj_" => "value/",
        "out_proj/" => "output/"
      }.freeze
      private_constant :PYTORCH_NAMES

      # @param causal [Boolean] whether a token sees only itself and those before it
      # @param dropout [Numeric] the share of the attention's weights to drop in training
      def initialize(heads, causal: false, dropout: 0.0, bias: true, name: nil)
        super(name:)
        @heads = count(heads, "heads")
        @causal = causal
        @dropout = dropout
        @bias = bias
      end

      # @param keys [TensorStream::Tensor] the tokens that are attended to; by default the queries themselves
      # @param mask [TensorStream::Tensor, nil] broadcast to `[batch, heads, queries, keys]`:
      #   true where a query may look, or floats to add
      # @param lengths [TensorStream::Tensor, nil] how many keys each sequence has; the rest are padding. By default
      #   the keys' own mask tells.
      # @return [TensorStream::Tensor] of the queries' shape
      def call(queries, keys = queries, values = keys, mask: nil, lengths: nil)
        q = floats(queries, rank: 3)
        k = floats(keys, rank: 3)
        v = floats(values, rank: 3)
        query_mask = Masks.of(q)
        width = features(q)
        make_projections(width)

        key_mask = lengths ? TF.sequence_mask(lengths, batch_and_tokens(k).last) : mask_of(k)
        q = zero_nonfinite_padding(q, key_mask) if key_mask && queries.equal?(keys)
        qkv = project(q, k, v, key_mask).map { |projected| split_heads(projected, width) }
        visible = hide_padding(mask, key_mask)
        attended = TF.nn.scaled_dot_product_attention(*qkv, mask: visible, causal: @causal, dropout: dropout_rate)
        output = @output.call(merge_heads(attended, q, width))

        # The queries' mask is only handed on, so its loss is no error here.
        query_mask.is_a?(Masks::Lost) ? output : with_mask(output, query_mask)
      end

      # @api private
      def from_pytorch(tensors)
        tensors.each_with_object({}) do |(name, tensor), ours|
          packed_kind = name[/\Ain_proj_(weight|bias)\z/, 1]
          if packed_kind
            ours.merge!(unpack_projections(tensor, packed_kind))
          else
            ours[name.sub(/\A(out_proj\/|[qkv]_proj_)/, PYTORCH_NAMES)] = tensor
          end
        end
      end

      private

      # PyTorch stacks the three input projections in one tensor.
      def unpack_projections(packed, kind)
        rows = packed.shape[0] / 3
        %w[query key value].each_with_index.to_h do |projection, position|
          first_row = position * rows
          ["#{projection}/#{kind}", packed[first_row...first_row + rows]]
        end
      end

      def make_projections(width)
        refuse("cannot split a width of #{width} among #{@heads} heads") unless (width % @heads).zero?
        return if @query

        @query = Dense.new(width, bias: @bias)
        @key = Dense.new(width, bias: @bias)
        @value = Dense.new(width, bias: @bias)
        @output = Dense.new(width, bias: @bias)
      end

      def project(queries, keys, values, key_mask)
        [
          @query.call(queries),
          @key.call(zero_padding(keys, key_mask)),
          @value.call(zero_padding(values, key_mask))
        ]
      end

      def dropout_rate
        return TF.cast(training, :float32) * @dropout if training.is_a?(TensorStream::Tensor)

        @dropout if training
      end

      # The first two lengths: Integers where they are known, and tensors otherwise.
      def batch_and_tokens(input)
        [0, 1].map { |axis| input.shape[axis].value || TF.shape(input)[axis] }
      end

      # From `[batch, tokens, width]` to `[batch, heads, tokens, width / heads]`.
      def split_heads(projected, width)
        by_token = TF.reshape(projected, [*batch_and_tokens(projected), @heads, width / @heads])
        TF.transpose(by_token, [0, 2, 1, 3])
      end

      # The inverse of {#split_heads}.
      def merge_heads(attended, queries, width)
        by_token = TF.transpose(attended, [0, 2, 1, 3])
        TF.reshape(by_token, [*batch_and_tokens(queries), width])
      end

      # A query that is padding still gives a result, as in PyTorch. So a NaN there is replaced with zero,
      # or it would reach every weight's gradient.
      def zero_nonfinite_padding(queries, mask)
        usable = TF.expand_dims(mask, -1) | TF.is_finite(queries)
        TF.where(usable, queries, TF.zeros_like(queries))
      end

      # The user's mask, with the keys that are padding hidden too.
      def hide_padding(mask, key_mask)
        return mask unless key_mask

        real_keys = key_mask[0.., nil, nil] # [batch, 1, 1, keys]
        return real_keys unless mask

        given = TF.convert_to_tensor(mask)
        return given & real_keys if given.dtype == :boolean

        # A float mask is added to the scores, and log(0) is minus infinity.
        given + TF.log(TF.cast(real_keys, given.dtype))
      end
    end
  end
end
