# frozen_string_literal: true

module TensorStreamRs
  # The op families, each with its graph functions, shape rules and gradients.
  #
  # A family's own methods are functions that TensorStream lacks, with TensorFlow 1's names and meanings. They are
  # called on `TensorStream` or `TensorStream.nn`, and need the Rust evaluator. Each takes `name:` for its result, and
  # a number or an Array wherever it takes a tensor. patches/list.rb puts each family in its place.
  # A function's defaults are in its declaration (see {Signatures}), so its `def` has none and gets every argument.
  module Ops
    TF = TensorStream
    private_constant :TF
  end
end
