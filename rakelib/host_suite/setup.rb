# frozen_string_literal: true

# Loaded into the process that runs TensorStream's specs. It counts the ops that the Ruby evaluator runs.
require "json"
require "tensor_stream_rs"

ruby_ops = Hash.new(0)
log = File.expand_path("ruby_ops.json")

TensorStream::Evaluator::RubyEvaluator.prepend(Module.new do
  define_method(:invoke) do |node, context|
    ruby_ops[node.operation] += 1
    super(node, context)
  end
end)

at_exit { File.write(log, JSON.generate(ruby_ops)) }
