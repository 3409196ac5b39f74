# frozen_string_literal: true

# Prints the public API, a line each: whatever is defined here and not marked `@api private`, with its parameters.
require "tensor_stream_rs"

LIB = File.expand_path("lib")

def comment_above(location)
  path, line = location
  File.readlines(path, encoding: "UTF-8").first(line - 1).reverse.take_while { |text| text.match?(/\A\s*#/) }.join
end

def ours?(location) = location&.first&.start_with?(LIB)

def signature(method)
  spellings = {req: "_", opt: "_ = _", rest: "*", keyreq: "%s:", key: "%s: _", keyrest: "**"}
  method.parameters.filter_map { |kind, name| spellings[kind]&.sub("%s", name.to_s) }.join(", ")
end

def list_methods(prefix, methods)
  methods.each do |method|
    comment = ours?(method.source_location) ? comment_above(method.source_location) : "native"
    next if comment.include?("@api private")

    documented = !comment.empty? || method.name != method.original_name || %i[initialize_copy marshal_dump marshal_load].include?(method.name)
    puts "#{prefix}#{method.name}(#{signature(method)})#{" UNDOCUMENTED" unless documented}"
  end
end

def list_module(owner)
  list_methods("#{owner}.", owner.singleton_methods(false).sort.map { |name| owner.method(name) })
  names = owner.public_instance_methods(false).sort + (owner.private_instance_methods(false) & [:initialize])
  list_methods("#{owner}#", names.map { |name| (name == :call) ? TensorStreamRs::Layers::Calling.own_call(owner) : owner.instance_method(name) })
end

sources = Dir["lib/**/*.rb"].map { |path| File.read(path, encoding: "UTF-8") }.join
internal = sources.scan(/# @api private\n  (?:class|module) (\w+)/).flatten.map(&:to_sym) << :Native
%i[Distributed Layers Trainer].each { |name| TensorStreamRs.const_get(name) }
(TensorStreamRs.constants - internal).sort.each do |name|
  constant = TensorStreamRs.const_get(name)
  puts "TensorStreamRs::#{name}#{" < #{constant.superclass}" if constant.is_a?(Class)}"
  list_module(constant) if constant.is_a?(Module)
end
(TensorStreamRs::Layers.constants - sources.scan(/# @api private\n    (?:class|module) (\w+)/).flatten.map(&:to_sym)).sort.each do |name|
  layer = TensorStreamRs::Layers.const_get(name)
  puts layer
  list_module(layer)
end
list_module(TensorStreamRs::Distributed::Optimizer)
list_methods("TensorStream::Variable#", %i[initialized? load].map { |name| TensorStream::Variable.instance_method(name) })
puts "TensorStreamRs::Profile::Row #{TensorStreamRs::Profile::Row.members}"
list_module(TensorStreamRs)
puts "#{TensorStream::Evaluator::RustEvaluator} < #{TensorStream::Evaluator::RustEvaluator.superclass}"

TensorStreamRs::Signatures.sections.values.flatten(1).each { |entry| puts "TensorStream #{entry.is_a?(Array) ? entry.join(" = ") : entry}" }
puts "TensorStream constants #{TensorStreamRs::Patches::Names.instance_methods.sort.join(" ")}"
list_methods("TensorStream::Graph#", %i[numerics numerics=].map { |name| TensorStream::Graph.instance_method(name) })
list_methods("TensorStream::Session#", %i[run reseed].map { |name| TensorStream::Session.instance_method(name) })
puts "TensorStream::Session#run options #{TensorStreamRs::Patches::Running::OPTIONS}"

Dir["{lib,src,ext}/**/*.{rb,rs}"].flat_map { |path| File.binread(path).scan(/"(TENSOR_STREAM_[A-Z_]+)"/) }.flatten.uniq.sort.each { |name| puts "ENV #{name}" }
