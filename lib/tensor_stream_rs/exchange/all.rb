# frozen_string_literal: true

module TensorStreamRs
  # Models in and out, through ONNX and TensorFlow's frozen graphs. It is loaded on first use.
  #
  # In: {Source} picks a reader, which gives a {Definition}. {Import} builds each of its nodes by an {Importer}'s rule.
  # Out: {Export} walks the graph, and writes each node by a {Writer}'s rule.
  # @api private
  module Exchange
    patterns = %w[
      definition source
      import/building import/expressions import/* shared/*
      onnx/schema onnx/**/* tensorflow/**/*
      export/emitting export/* export/ops/*
    ]
    patterns.each do |pattern|
      Dir.glob("#{pattern}.rb", base: __dir__).each { |file| require_relative file }
    end
  end
end
