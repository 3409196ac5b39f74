# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of the ops that only imported classic models build.
    # @api private
    module Classic
      # Inputs: rows of features, and the result of `Native.pack_trees`.
      Inference.define(:tree_ensemble, type: :float64) { |op| [op.dims?(0)&.first, op.options[:targets]] }

      # Inputs: any elements, and the sorted keys to look them up in.
      Inference.define(:find_sorted, type: :int64) { |op| op.dims(0) }

      # Inputs: rows of tokens, and a trie of n-grams.
      Inference.define(:count_ngrams, type: :float32) { |op| [op.dims?(0)&.first, op.options[:columns]] }

      # Input: for each row, the chance that each class beats each other.
      Inference.define(:couple_pairs, type: :float64) { |op| op.dims(0).first(2) }

      # These run in Ruby: see {StringOps}.
      Inference.elementwise :string_join, type: :string
      Inference.define(:string_match, type: :boolean) { |op| op.dims(0) }
      Inference.define(:string_normalize) { |op| op.options[:stopwords] ? Dims.with(op.dims(0), -1, nil) : op.dims(0) }
      Inference.define(:string_tokenize) { |op| [*op.dims(0), nil] }
      Inference.define :string_split, type: ->(op) { op.options[:counts] ? :int64 : :string } do |op|
        op.options[:counts] ? op.dims(0) : [*op.dims(0), nil]
      end

      Gradients.non_differentiable :tree_ensemble, :find_sorted, :count_ngrams
      Gradients.non_differentiable :string_join, :string_match, :string_normalize, :string_split, :string_tokenize
      Gradients.unsupported :couple_pairs
    end
  end
end
