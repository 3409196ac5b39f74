# frozen_string_literal: true

module TensorStreamRs
  # Models in and out, through ONNX and TensorFlow's frozen graphs. It is loaded on first use.
  # @api private
  module Exchange
    %w[
      definition import/building import/expressions import/call import/*
      onnx/schema onnx/**/* tensorflow/**/* source export/emitting export/* export/ops/*
    ].each do |pattern|
      Dir.glob("#{pattern}.rb", base: __dir__).each { |file| require_relative file }
    end
  end
end
