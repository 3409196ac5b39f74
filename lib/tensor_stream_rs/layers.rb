# frozen_string_literal: true

module TensorStreamRs
  # Layers that own their weights, for a {Trainer} or for any graph. Also `TensorStream.layers`.
  module Layers
    TF = TensorStream
    private_constant :TF
  end
end

# What every layer is built on.
require_relative "layers/weight"
require_relative "layers/tree"
require_relative "layers/calling"
require_relative "layers/snapshot"
require_relative "layers/loading"
require_relative "layers/summary"
require_relative "layers/operations"
require_relative "layers/masks"
require_relative "layers/precision"
require_relative "layers/lifecycle"
require_relative "layers/padding"
require_relative "layers/checks"
require_relative "layers/layer"

# The layers themselves.
require_relative "layers/activation"
require_relative "layers/sequential"
require_relative "layers/dense"
require_relative "layers/embedding"
require_relative "layers/dropout"
require_relative "layers/flatten"
require_relative "layers/window"
require_relative "layers/convolutions"
require_relative "layers/pooling"
require_relative "layers/global_pooling"
require_relative "layers/normalization"
require_relative "layers/attention"
require_relative "layers/recurrent"
require_relative "layers/imported"
