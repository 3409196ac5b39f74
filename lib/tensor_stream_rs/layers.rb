# frozen_string_literal: true

module TensorStreamRs
  # Layers that own their weights, for a {Trainer} or for any graph. Also `TensorStream.layers`.
  module Layers
    TF = TensorStream
    private_constant :TF
  end
end

%w[
  weight tree calling snapshot loading summary operations masks layer
  core window convolutions pooling normalization attention recurrent imported
].each do |file|
  require_relative "layers/#{file}"
end
