# frozen_string_literal: true

# Prints the public API, a line each: whatever is defined here and not marked `@api private`, with its parameters.
# Run it from the root of the project.
require "tensor_stream_rs"

LIB = File.expand_path("lib")
SOURCES = Dir["lib/**/*.rb"].map { |path| File.read(path, encoding: "UTF-8") }.join
# The names of positional parameters are no part of the API.
PARAMETER_SPELLINGS = {req: "_", opt: "_ = _", rest: "*", keyreq: "%s:", key: "%s: _", keyrest: "**"}.freeze
# Ruby calls these, and they need no comment.
HOOKS = %i[initialize_copy marshal_dump marshal_load].freeze

# The comment above a method, or nil for a method that is not written in lib/.
def comment_of(method)
  path, line = method.source_location
  return unless path&.start_with?(LIB)

  lines_above = File.readlines(path, encoding: "UTF-8").first(line - 1)
  lines_above.reverse.take_while { |text| text.match?(/\A\s*#/) }.join
end

def needs_comment?(method)
  method.name == method.original_name && !HOOKS.include?(method.name)
end

def parameters_of(method)
  method.parameters.filter_map { |kind, name| PARAMETER_SPELLINGS[kind]&.sub("%s", name.to_s) }.join(", ")
end

def list_method(prefix, method)
  comment = comment_of(method)
  return if comment&.include?("@api private")

  line = "#{prefix}#{method.name}(#{parameters_of(method)})"
  line += " UNDOCUMENTED" if comment == "" && needs_comment?(method)
  puts line
end

def list_instance_methods(owner, names)
  names.each do |name|
    # A layer's `call` is wrapped, and the wrapper takes anything.
    method = (name == :call) ? TensorStreamRs::Layers::Calling.own_call(owner) : owner.instance_method(name)
    list_method("#{owner}#", method)
  end
end

def list_module(owner)
  owner.singleton_methods(false).sort.each { |name| list_method("#{owner}.", owner.method(name)) }
  constructor = owner.private_instance_methods(false) & [:initialize]
  list_instance_methods(owner, owner.public_instance_methods(false).sort + constructor)
end

# The names in a namespace, less those whose definitions are marked as private.
def public_names(namespace)
  indent = "  " * namespace.name.split("::").size
  hidden = SOURCES.scan(/# @api private\n#{indent}(?:class|module) (\w+)/).flatten.map(&:to_sym)
  (namespace.constants - hidden - [:Native]).sort
end

def list_own_constants
  # These load when they are first used.
  %i[Distributed Layers Trainer].each { |name| TensorStreamRs.const_get(name) }

  public_names(TensorStreamRs).each do |name|
    constant = TensorStreamRs.const_get(name)
    parent = " < #{constant.superclass}" if constant.is_a?(Class)
    puts "TensorStreamRs::#{name}#{parent}"
    list_module(constant) if constant.is_a?(Module)
  end
end

def list_layers
  public_names(TensorStreamRs::Layers).each do |name|
    layer = TensorStreamRs::Layers.const_get(name)
    puts layer
    list_module(layer)
  end
end

def list_functions
  TensorStreamRs::Signatures.entries.each { |entry| puts "TensorStream #{entry}" }
  puts "TensorStream constants #{TensorStreamRs::Patches::Names.instance_methods.sort.join(" ")}"
end

def list_environment_variables
  names = Dir["{lib,src,ext}/**/*.{rb,rs}"].flat_map { |path| File.binread(path).scan(/"(TENSOR_STREAM_[A-Z_]+)"/) }
  names.flatten.uniq.sort.each { |name| puts "ENV #{name}" }
end

list_own_constants
list_layers
list_module(TensorStreamRs::Distributed::Optimizer)
list_instance_methods(TensorStream::Variable, %i[initialized? load])
puts "TensorStreamRs::Profile::Row #{TensorStreamRs::Profile::Row.members}"
list_module(TensorStreamRs)
puts "#{TensorStream::Evaluator::RustEvaluator} < #{TensorStream::Evaluator::RustEvaluator.superclass}"
list_functions
list_instance_methods(TensorStream::Graph, %i[numerics numerics=])
list_instance_methods(TensorStream::Session, %i[run reseed])
puts "TensorStream::Session#run options #{TensorStreamRs::Patches::Running::OPTIONS}"
list_environment_variables
