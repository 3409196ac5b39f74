# frozen_string_literal: true

require "json"

# One of the expressions that spec/fixtures/tensorflow/make.py ran in TensorFlow, in its Ruby spelling.
class TensorFlowCase
  FIXTURES = File.expand_path("../fixtures", __dir__)
  header, *entries = JSON.parse(File.read("#{FIXTURES}/tensorflow/cases.json"), allow_nan: true)
  # The type and the value of each name that an expression may use.
  INPUTS = header.fetch("inputs")

  attr_reader :kind, :source, :want, :types, :shape

  def initialize(entry)
    @kind = entry["kind"]
    @source = entry["source"]
    @inputs = entry["inputs"]
    @want = entry["want"]
    @types = entry["types"]
    @shape = entry["shape"]
  end

  ALL = entries.map { |entry| new(entry) }

  # @param float [Symbol] the type of the float inputs
  # @param lengths [Boolean] whether the placeholders declare their lengths, or only their ranks
  # @param variables [Hash] more names for the expression to use
  # @return [Array(Object, Hash)] the result, and the feeds
  def build(float: :float32, lengths: true, **variables)
    placeholders = @inputs.to_h { |name| [name, placeholder_for(name, float, lengths)] }
    feeds = placeholders.to_h { |name, placeholder| [placeholder, INPUTS.dig(name, "value")] }

    scope = binding
    variables.merge(placeholders).each { |name, value| scope.local_variable_set(name, value) }
    [scope.eval(source), feeds]
  end

  # Central differences need float64 throughout, a smooth function and a result of modest size.
  def differentiable?
    return false unless types&.include?("float32")
    return false if source.match?(/to_float|float32|img \/ 2|img \* 0|1e10|num_elements/)

    @inputs.any? { |name| INPUTS.dig(name, "dtype") == "float32" }
  end

  def random? = source.match?(/random|orthogonal|candidate/)

  # Whether a graph of its inputs alone decides its result.
  def self_contained? = !random? && !source.match?(/picture|png|global_step/)

  def covered_by_onnx? = !source.match?(/cumprod|gradients|"div"/)

  private

  def placeholder_for(name, float, lengths)
    dtype, value = INPUTS.fetch(name).values_at("dtype", "value")
    dtype = {"float32" => float, "bool" => :boolean}.fetch(dtype, dtype.to_sym)
    shape = tf.shape_eval(value)
    shape = Array.new(shape.size) unless lengths || needs_lengths?
    tf.placeholder(dtype, shape, name)
  end

  def needs_lengths? = source.match?(/[.]shape|get_shape|unstack/)

  # The expressions call these two.

  def tf = TensorStream

  def picture(name) = File.binread("#{FIXTURES}/images/#{name}")
end
