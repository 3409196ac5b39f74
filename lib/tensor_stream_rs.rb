# frozen_string_literal: true

# Loads the gem. These are its parts, one to a line. Each uses only itself and those above it, which
# spec/layout_spec.rb checks.
#
# Start reading at evaluator/rust_evaluator.rb, the glue between TensorStream and the engine.
# patches/list.rb has every change that this gem makes to TensorStream's classes.
parts = %w[
  version support/host errors support/* settings tensor tensor/*
  inference/*
  graph/**/* patches/graph/*
  gradients gradients/*
  ops ops/shared/* ops/**/*
  evaluator/**/* session/* step explanation profile patches/session/*
  io/**/*
  signatures/* signatures/declarations/*
  patches/*/* patches/list model
]
parts.each do |pattern|
  Dir.glob("tensor_stream_rs/#{pattern}.rb", base: __dir__).each { |file| require_relative file }
end

# These load on first use.
module TensorStreamRs
  autoload :Distributed, "#{__dir__}/tensor_stream_rs/distributed"
  autoload :Layers, "#{__dir__}/tensor_stream_rs/layers"
  autoload :TensorBoard, "#{__dir__}/tensor_stream_rs/tensor_board"
  autoload :Trainer, "#{__dir__}/tensor_stream_rs/trainer"
end
