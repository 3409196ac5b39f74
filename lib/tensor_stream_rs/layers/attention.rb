# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Attention with several heads, over sequences of shape `[batch, tokens, width]`.
    class MultiHeadAttention < Layer
      PYTORCH_NAMES = {"q_proj_" => "query/", "k_proj_" => "key/", "v_proj_" => "value/", "out_proj/" => "output/"}.freeze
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
      # @param mask [TensorStream::Tensor, nil] broadcast to `[batch, heads, queries, keys]`: true where a query may look, or floats to add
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
        real = lengths ? TF.sequence_mask(lengths, leading(k)[1]) : mask_of(k)
        q = finite_padding(q, real) if real && queries.equal?(keys)
        heads = [@query.call(q), @key.call(zero_padding(k, real)), @value.call(zero_padding(v, real))].map { |part| split(part, width) }
        mixed = TF.nn.scaled_dot_product_attention(*heads, mask: visible(mask, real), causal: @causal, dropout: dropout_rate)
        output = @output.call(TF.reshape(TF.transpose(mixed, [0, 2, 1, 3]), [*leading(q), width]))
        query_mask.is_a?(Masks::Lost) ? output : with_mask(output, query_mask)
      end

      # @api private
      def from_pytorch(tensors)
        tensors.flat_map do |name, tensor|
          part = name[/\Ain_proj_(weight|bias)\z/, 1]
          next [[name.sub(/\A(out_proj\/|[qkv]_proj_)/, PYTORCH_NAMES), tensor]] unless part

          third = tensor.shape[0] / 3
          %w[query key value].each_with_index.map { |projection, at| ["#{projection}/#{part}", tensor[at * third...(at + 1) * third]] }
        end.to_h
      end

      private

      def make_projections(width)
        refuse("cannot split a width of #{width} among #{@heads} heads") unless (width % @heads).zero?

        @query, @key, @value, @output = Array.new(4) { Dense.new(width, bias: @bias) } unless @query
      end

      def dropout_rate
        return TF.cast(training, :float32) * @dropout if training.is_a?(TensorStream::Tensor)

        @dropout if training
      end

      def leading(input) = [0, 1].map { |axis| input.shape[axis].value || TF.shape(input)[axis] }

      def split(projected, width) = TF.transpose(TF.reshape(projected, [*leading(projected), @heads, width / @heads]), [0, 2, 1, 3])

      # A query in the padding gives a result, as in PyTorch. A NaN there would reach every weight's gradient.
      def finite_padding(queries, real)
        TF.where(TF.expand_dims(real, -1) | TF.is_finite(queries), queries, TF.zeros_like(queries))
      end

      # The user's mask, with the keys that are padding hidden too.
      def visible(mask, real)
        return mask unless real

        real_keys = real[0.., nil, nil]
        return real_keys unless mask

        given = TF.convert_to_tensor(mask)
        (given.dtype == :boolean) ? given & real_keys : given + TF.log(TF.cast(real_keys, given.dtype))
      end
    end
  end
end
