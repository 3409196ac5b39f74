# frozen_string_literal: true

require "json"

RSpec.describe "the added functions, beside PyTorch" do
  cases = JSON.parse(File.read(File.expand_path("../fixtures/functions.json", __dir__)), allow_nan: true)

  around do |example|
    numerics = TensorStreamRs.numerics
    example.run
  ensure
    TensorStreamRs.numerics = numerics
  end

  def tf = TensorStream

  def type_of(value, float) = {Float => float, Integer => :int32}.fetch([value].flatten.first.class, :boolean)

  def build(source, placeholders)
    scope = binding
    placeholders.each { |name, placeholder| scope.local_variable_set(name, placeholder) }
    scope.eval(source)
  end

  # The error allowed is relative to the size of each value, or to 1 for smaller ones.
  def expect_near(actual, wanted, tolerance)
    expect(tf.shape_eval(actual)).to eq(tf.shape_eval(wanted))
    near = [actual].flatten.zip([wanted].flatten).all? do |got, want|
      next got.eql?(want) unless want.is_a?(Float) && got.is_a?(Float)

      want.nan? ? got.nan? : got == want || (got - want).abs <= tolerance * [1, want.abs].max
    end
    expect(near).to be(true), -> { "expected #{wanted}\n     got #{actual}" }
  end

  cases.each_with_index do |entry, number|
    source, inputs, want, gradients = entry.values_at("source", "inputs", "want", "gradients")

    {%i[ruby float32] => 1e-10, %i[tensorflow float32] => 2e-5, %i[tensorflow float64] => 1e-10}.each do |(numerics, float), tolerance|
      it "matches case #{number}, #{source}, in #{float} under #{numerics}" do
        TensorStreamRs.numerics = numerics
        placeholders = inputs.transform_values { |value| tf.placeholder(type_of(value, float), shape: tf.shape_eval(value)) }
        feeds = placeholders.values.zip(inputs.values).to_h
        result = build(source, placeholders)
        session = tf.session(:rust_evaluator)
        expect_near(session.run(result, feed_dict: feeds), want, tolerance)
        next unless gradients

        weights = tf.reshape(tf.constant(Array.new([want].flatten.size) { |place| Math.cos(place) }, dtype: float), tf.shape(result))
        found = tf.gradients(tf.reduce_sum(result * weights), placeholders.values_at(*gradients.keys))
        session.run(found, feed_dict: feeds).zip(gradients.values) { |actual, wanted| expect_near(actual, wanted, tolerance) }
      end
    end

    it "declares the shape and the type of case #{number}, #{source}" do
      result = build(source, inputs.transform_values { |value| tf.placeholder(type_of(value, :float32), shape: tf.shape_eval(value)) })
      expect(result.data_type.to_s.sub("int64", "int32").to_sym).to be(type_of(want, :float32))
      # Only an axis or a length that is fed leaves something unknown.
      next if inputs.key?("a")

      dims = tf.shape_eval(want)
      expect(result.shape.shape).to eq((source == "tf.sequence_mask(x)") ? [*dims[...-1], nil] : dims)
    end
  end
end
