# frozen_string_literal: true

# The gem's parts, one to a line. Each uses only itself and those above it, which spec/layout_spec.rb checks.
%w[
  version support/host errors support/* settings tensor tensor/*
  inference/*
  graph/**/*
  gradients gradients/*
  ops ops/shared/* ops/**/*
  rust_evaluator step explanation profile session/**/*
  io/**/*
  patches/graph_files patches/saver patches/*
  signatures/* signatures/declarations/*
  model
].each do |pattern|
  Dir.glob("tensor_stream_rs/#{pattern}.rb", base: __dir__).each { |file| require_relative file }
end

# These load on first use.
{Distributed: "distributed", Layers: "layers", TensorBoard: "tensor_board", Trainer: "trainer"}.each do |name, file|
  TensorStreamRs.autoload(name, "#{__dir__}/tensor_stream_rs/#{file}")
end
TensorStream.define_singleton_method(:layers) { TensorStreamRs::Layers }
