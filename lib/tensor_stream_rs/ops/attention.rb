# frozen_string_literal: true

require_relative "attention/checks"
require_relative "attention/whole_scores"

module TensorStreamRs
  module Ops
    # Attention, on `TensorStream.nn`.
    #
    # The `attention` op has six inputs: queries, keys, values, and optionally a mask, a dropout rate and a seed. Its
    # outputs are the result, and two softmax statistics for each query. `attention_grad` takes those inputs, those
    # outputs and the result's gradient, and gives the gradients of the queries, the keys and the values.
    module Attention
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
          keys = check.float(k, "k", like: queries)
          values = check.float(v, "v", like: queries)
          Checks.shapes(check, queries.shape.shape, keys.shape.shape, values.shape.shape)
          options = {causal: !!causal, scale: Checks.scale(check, scale)}.compact
          checked_mask = Checks.mask(check, mask, queries)
          dropout_inputs = Checks.rate_and_seed(check, dropout)

          outputs = _op(:attention, queries, keys, values, checked_mask, *dropout_inputs, **options)
          _op(:index, outputs, 0)
        end
      end

      # float16 attention is computed in float32, and its statistics stay float32.
      output_type = lambda do |op|
        type = op.promoted_type(0..2)
        (op.output.eql?(1) && type == :float16) ? :float32 : type
      end

      Inference.define :attention, type: output_type, outputs: true do |op|
        query_axes = op.dims(0)[0...-1].to_a
        last_length = op.output.eql?(0) ? op.dims?(2)&.last : 2
        [*query_axes, last_length]
      end

      Gradients.define_widened :attention do |node, (grad), needed|
        next [] unless grad

        inputs = node.inputs.values_at(0..5)
        result = output(node, 0)
        statistics = output(node, 1)
        fused_grads = op(:attention_grad, *inputs, result, statistics, grad, **settings(node))
        input_grads = each_needed(needed.first(3)) { |position| output(fused_grads, position) }
        next input_grads unless needed[3]

        # The mask is added to the scores, so it has their gradient.
        scores_grad = WholeScores.new(self, node, inputs).scores_gradient(grad)
        [*input_grads, unbroadcast(scores_grad, inputs[3])]
      end

      Inference.define :attention_grad, type: ->(op) { op.promoted_type(0..2) }, outputs: true do |op|
        op.dims(op.output)
      end

      Gradients.define_widened :attention_grad do |node, grads, needed|
        differentiate_unfused(node, grads, needed) do |*inputs|
          result_grad = inputs[8]
          WholeScores.new(self, node, inputs).gradients(result_grad)
        end
      end

      # Inputs: a tensor like the weights, the rate and the seed. Output: the dropout mask, scaled by 1 / (1 - rate).
      Inference.define(:attention_dropout) { |op| op.dims(0) }
      Gradients.non_differentiable :attention_dropout
    end
  end
end
