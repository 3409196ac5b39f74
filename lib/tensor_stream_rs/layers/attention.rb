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
        @heads, @causal, @dropout, @bias = count(heads, "heads"), causal, dropout, bias
      end

      # @param keys [TensorStream::Tensor] the tokens that are attended to; by default the queries themselves
      # @param mask [TensorStream::Tensor, nil] broadcast to `[batch, heads, queries, keys]`: true where a query may look, or floats to add
      # @param lengths [TensorStream::Tensor, nil] how many keys each sequence has; the rest are padding
      # @return [TensorStream::Tensor] of the queries' shape
      def call(queries, keys = queries, values = keys, mask: nil, lengths: nil)
        inputs = [queries, keys, values].map { |input| floats(input, rank: 3) }
        width = features(inputs[0])
        refuse("cannot split a width of #{width} among #{@heads} heads") unless (width % @heads).zero?
        @query, @key, @value, @output = Array.new(4) { Dense.new(width, bias: @bias) } unless @query
        heads = [@query, @key, @value].each_with_index.map { |projection, at| split(projection.call(inputs[at]), width) }
        dropout = training.is_a?(TensorStream::Tensor) ? TF.cast(training, :float32) * @dropout : (@dropout if training)
        mixed = TF.nn.scaled_dot_product_attention(*heads, mask: padded(mask, lengths, inputs[1]), causal: @causal, dropout:)
        @output.call(TF.reshape(TF.transpose(mixed, [0, 2, 1, 3]), [*leading(inputs[0]), width]))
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

      def leading(input) = [0, 1].map { |axis| input.shape[axis].value || TF.shape(input)[axis] }

      def split(projected, width) = TF.transpose(TF.reshape(projected, [*leading(projected), @heads, width / @heads]), [0, 2, 1, 3])

      def padded(mask, lengths, keys)
        return mask unless lengths

        real = TF.sequence_mask(lengths, leading(keys)[1])[0.., nil, nil]
        return real unless mask

        given = TF.convert_to_tensor(mask)
        (given.dtype == :boolean) ? given & real : given + TF.log(TF.cast(real, given.dtype))
      end
    end
  end
end
