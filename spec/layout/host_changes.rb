# frozen_string_literal: true

# Loads the whole gem but for its list of patches, and prints each thing that TensorStream gained or lost.
lib = File.expand_path("../../lib", __dir__)
require "#{lib}/tensor_stream_rs/support/host"

def describe_module(owner)
  methods = owner.instance_methods(false) + owner.private_instance_methods(false)
  [
    *owner.ancestors.map { |ancestor| "#{owner} has the ancestor #{ancestor}" },
    *methods.map { |name| "#{owner}##{name} is at #{owner.instance_method(name).source_location}" },
    *owner.constants(false).map { |name| "#{owner}::#{name}" }
  ]
end

def describe_host(modules)
  ruby_ops = TensorStream::Evaluator::RubyEvaluator.ops.map { |name, op| "op #{name} is at #{op[:block].source_location}" }
  facts = modules.flat_map { |owner| describe_module(owner) + describe_module(owner.singleton_class) }
  # Any library may add to what all objects inherit.
  facts - modules.flat_map { |owner| inherited_by_all(owner) + inherited_by_all(owner.singleton_class) } + ruby_ops
end

def inherited_by_all(owner) = Class.ancestors.map { |ancestor| "#{owner} has the ancestor #{ancestor}" }

host_modules = ObjectSpace.each_object(Module).select { |owner| owner.name&.match?(/\ATensorStream(::|\z)/) }
before = describe_host(host_modules)

$LOADED_FEATURES << "#{lib}/tensor_stream_rs/patches/list.rb"
require "tensor_stream_rs"
loaded_on_first_use = %w[Exchange::Export Exchange::TensorFlow Distributed Layers TensorBoard Trainer]
loaded_on_first_use.each { |name| TensorStreamRs.const_get(name) }
TensorStreamRs::Exchange.require_files("**/*")

after = describe_host(host_modules)
puts (after - before) + (before - after)
