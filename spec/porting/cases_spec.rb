# frozen_string_literal: true

require_relative "tensorflow_case"

RSpec.describe "an expression, beside TensorFlow 1" do
  include CentralDifferences
  include Graphs

  include_context "with files"

  let(:session) { tf.session(:rust_evaluator) }

  # The nesting and the classes must be the same. The tolerance is relative for Floats above 1, and absolute below.
  def expect_same(actual, wanted)
    case wanted
    when Array
      expect(actual).to be_an(Array).and have_attributes(size: wanted.size)
      actual.zip(wanted) { |actual_item, wanted_item| expect_same(actual_item, wanted_item) }
    when Float
      expect(actual).to be_a(Float).and be_within(2e-5 * [1, wanted.abs].max).of(wanted)
    else
      expect(actual).to eql(wanted)
    end
  end

  def expect_static_shapes_to_hold(tensors, feeds)
    values = session.run(tensors, feed_dict: feeds, as: :tensor)
    tensors.zip(values) do |tensor, value|
      next unless tensor.shape.shape

      expect(tensor.shape.shape).to match(value.shape.map { |length| eq(length).or(be_nil) })
    end
  end

  def float64_among(tensors) = tensors.select { |tensor| tensor.dtype == :float64 }

  # Exports the result's parts, and returns the inputs by their names.
  def export(path, result, feeds)
    inputs = feeds.keys.to_h { |input| [input.name, input] }
    outputs = [result].flatten.each_with_index.to_h { |part, at| ["out#{at}", part] }
    TensorStreamRs.export_onnx(path, inputs:, outputs:)
    inputs
  end

  cases_by_kind = TensorFlowCase::ALL.group_by { |entry| entry.kind[/Variables|Distributions/] || "Values" }

  cases_by_kind.fetch("Values").each do |entry|
    describe entry.source do
      # Under :tensorflow numerics, the placeholders also leave their lengths unknown.
      {ruby: true, tensorflow: false}.each do |numerics, lengths|
        it "has its values, types and shapes under #{numerics}", numerics: do
          result, feeds = entry.build(lengths:)
          tf.global_variables_initializer.run
          parts = [result].flatten

          expect_same(session.run(result, feeds), entry.want)
          expect(parts.map { |part| part.dtype.to_s.sub("boolean", "bool") }).to eq(entry.types)
          expect_static_shapes_to_hold(parts, feeds)
        end
      end

      if entry.differentiable?
        it "has the gradients of central differences", numerics: :tensorflow do
          result, feeds = entry.build(float: :float64)
          loss = scalar_of(session, float64_among([result].flatten), feeds)

          expect_right_gradients(session, loss, feeds, float64_among(feeds.keys))
        end
      end

      next unless entry.self_contained?

      if entry.covered_by_onnx?
        it "has its values in ONNX", numerics: :tensorflow do
          result, feeds = entry.build
          inputs = export(scratch("a.onnx"), result, feeds)
          imported = TensorStreamRs.import_onnx(scratch("a.onnx"), inputs:)

          expect_same(session.run(imported.values, feed_dict: feeds).flatten, [entry.want].flatten)
        end
      else
        it "is refused by the ONNX export", numerics: :tensorflow do
          result, feeds = entry.build

          expect { export(scratch("a.onnx"), result, feeds) }.to raise_value_error(/does not cover/)
        end
      end
    end
  end

  cases_by_kind.fetch("Variables").each do |entry|
    it "changes variables as two runs of #{entry.source} do", numerics: :tensorflow do
      v = tf.Variable([[1.0, -2.0], [3.0, 0.5], [-1.5, 4.0]], name: "v")
      counts = tf.Variable([1, 2, 3], name: "counts", trainable: false, dtype: tf.int32)
      step, feeds = entry.build(v:, counts:)
      tf.global_variables_initializer.run
      2.times { step.run(feed_dict: feeds) }

      expect_same(session.run(%w[v:0 counts:0]), entry.want)
    end
  end

  cases_by_kind.fetch("Distributions").each do |entry|
    it "has the quantiles of #{entry.source}", numerics: :tensorflow do
      tf.set_random_seed(3)
      result, = entry.build
      tf.global_variables_initializer.run
      drawn = result.eval(as: :tensor)
      sorted = drawn.reshape(-1).to_a.sort
      quantiles = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99].map { |share| sorted[sorted.size * share] }
      tolerance = 0.025 * (entry.want.last - entry.want.first)

      expect(drawn.shape).to eq(entry.shape)
      expect(quantiles).to match(entry.want.map { |value| be_within(tolerance).of(value) })
    end
  end
end
