# frozen_string_literal: true

module TensorStreamRs
  # The op families. Each file has a family's graph functions, each followed by its op's shape rule
  # (`Inference.define`) and gradient rule (`Gradients.define`). For ops that TensorStream has, there are only rules.
  #
  # A family's instance methods are functions that TensorStream lacks, with TensorFlow 1's names and meanings. They are
  # called on `TensorStream` or `TensorStream.nn`, and need the Rust evaluator. Each takes `name:` for its result, and
  # a number or an Array wherever it takes a tensor. patches/list.rb mixes each family in, so a family's helpers are
  # singleton methods, which are not mixed in.
  #
  # A function's defaults are in its declaration (see {Signatures}), so its `def` has none and gets every argument.
  #
  # Nodes are named in the order in which they are made, and saved graphs hold those names. So reordering the steps
  # of a function or a gradient rule is a change that users can see.
  module Ops
    TF = TensorStream
    Dims = Inference::Dims
    Types = Inference::Types
    private_constant :TF, :Dims, :Types
  end
end
