# frozen_string_literal: true

require "json"

# The cases are recorded by fixtures/functions.py: an expression, its inputs, and PyTorch's value and gradients.
RSpec.describe "the added functions, beside PyTorch" do
  include Graphs

  cases = JSON.parse(File.read(File.expand_path("../fixtures/functions.json", __dir__)), allow_nan: true)
  precisions = [
    # numerics, type of the floats, tolerance
    [:ruby, :float32, 1e-10],
    [:tensorflow, :float32, 2e-5],
    [:tensorflow, :float64, 1e-10]
  ]

  let(:session) { tf.session(:rust_evaluator) }

  def type_of(value, float)
    case [value].flatten.first
    when Float then float
    when Integer then :int32
    else :boolean
    end
  end

  def placeholders_for(inputs, float)
    inputs.transform_values { |value| tf.placeholder(type_of(value, float), shape: tf.shape_eval(value)) }
  end

  def build(source, placeholders)
    scope = binding
    placeholders.each { |name, placeholder| scope.local_variable_set(name, placeholder) }
    scope.eval(source)
  end

  # The scalar that functions.py differentiates: each element, weighted by the cosine of its position.
  def weighted_sum(result, size, dtype)
    weights = c(Array.new(size) { |position| Math.cos(position) }, dtype:)
    tf.reduce_sum(result * tf.reshape(weights, tf.shape(result)))
  end

  def expect_near(actual, wanted, tolerance)
    expect(tf.shape_eval(actual)).to eq(tf.shape_eval(wanted))

    all_near = [actual].flatten.zip([wanted].flatten).all? { |got, want| near?(got, want, tolerance) }
    expect(all_near).to be(true), -> { "expected #{wanted}\n     got #{actual}" }
  end

  # The error allowed is relative to the size of each value, or to 1 for smaller ones.
  def near?(got, want, tolerance)
    return got.eql?(want) unless want.is_a?(Float) && got.is_a?(Float)
    return got.nan? if want.nan?
    return got == want if want.infinite?

    (got - want).abs <= tolerance * [1, want.abs].max
  end

  cases.each_with_index do |entry, number|
    source, inputs, want, gradients = entry.values_at("source", "inputs", "want", "gradients")

    describe "case #{number}, #{source}," do
      precisions.each do |numerics, float, tolerance|
        it "matches in #{float} under #{numerics}", numerics: do
          placeholders = placeholders_for(inputs, float)
          feed_dict = placeholders.values.zip(inputs.values).to_h
          result = build(source, placeholders)
          expect_near(session.run(result, feed_dict:), want, tolerance)
          next unless gradients

          loss = weighted_sum(result, [want].flatten.size, float)
          found = session.run(tf.gradients(loss, placeholders.values_at(*gradients.keys)), feed_dict:)
          gradients.values.zip(found) { |wanted, actual| expect_near(actual, wanted, tolerance) }
        end
      end

      it "declares its type" do
        declared = build(source, placeholders_for(inputs, :float32)).data_type

        # The recorded values do not say how wide their integers are.
        expect((declared == :int64) ? :int32 : declared).to be(type_of(want, :float32))
      end

      # The input "a" is an axis or a length, which leaves the shape unknown.
      next if inputs.key?("a")

      it "declares its shape" do
        shape = tf.shape_eval(want)
        # With no maxlen, the last length depends on data.
        shape[-1] = nil if source == "tf.sequence_mask(x)"

        expect(build(source, placeholders_for(inputs, :float32)).shape.shape).to eq(shape)
      end
    end
  end
end
