# frozen_string_literal: true

require_relative "gradients"
require_relative "half_precision"
require_relative "ops/arguments"
require_relative "ops/composite"
require_relative "ops/elementwise"
require_relative "ops/activations"
require_relative "ops/reductions"
require_relative "ops/clipping"
require_relative "ops/indexing"
require_relative "ops/sorting"
require_relative "ops/sampling"
require_relative "ops/einsum"
require_relative "ops/pooling"
require_relative "ops/convolutions"
require_relative "ops/normalization"
require_relative "ops/loops"

module TensorStreamRs
  # The graph functions that TensorStream lacks, with TensorFlow 1's names and meanings. They are called on
  # `TensorStream` or `TensorStream.nn`, and need the Rust evaluator. Each takes `name:` for its result, and a number
  # or an Array wherever it takes a tensor.
  module Ops
  end
end
