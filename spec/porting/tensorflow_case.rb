# frozen_string_literal: true

require "json"

# One of the expressions that spec/fixtures/tensorflow/make.py ran in TensorFlow.
class TensorFlowCase
  FIXTURES = File.expand_path("../fixtures", __dir__)
  header, *entries = JSON.parse(File.read("#{FIXTURES}/tensorflow/cases.json"), allow_nan: true)
  INPUTS = header.fetch("inputs")

  attr_reader :kind, :source, :want, :types, :shape

  def initialize(entry)
    @kind, @source, @inputs, @want, @types, @shape = entry.values_at("kind", "source", "inputs", "want", "types", "shape")
  end

  ALL = entries.map { |entry| new(entry) }

  # @param lengths [Boolean] whether the placeholders declare their lengths, or only their ranks
  # @return [Array(Object, Hash)] the result, and the feeds
  def build(float: :float32, lengths: true, **locals)
    scope = binding
    locals.each { |name, value| scope.local_variable_set(name, value) }
    feeds = @inputs.to_h do |name|
      type, value = INPUTS.fetch(name).values_at("dtype", "value")
      shape = tf.shape_eval(value).map { |length| length if lengths || source.match?(/[.]shape|get_shape|unstack/) }
      placeholder = tf.placeholder({"float32" => float, "bool" => :boolean}.fetch(type, type.to_sym), shape, name)
      [scope.local_variable_set(name, placeholder), value]
    end
    [scope.eval(source), feeds]
  end

  # Central differences need float64 throughout, a smooth function and a result of modest size.
  def differentiable?
    types&.include?("float32") && @inputs.any? { |name| INPUTS.dig(name, "dtype") == "float32" } &&
      !source.match?(/to_float|float32|img \/ 2|img \* 0|1e10|num_elements/)
  end

  def random? = source.match?(/random|orthogonal|candidate/)

  private

  def tf = TensorStream

  def picture(name) = File.binread("#{FIXTURES}/images/#{name}")
end
