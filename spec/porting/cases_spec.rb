# frozen_string_literal: true

require_relative "tensorflow_case"

RSpec.describe "an expression, beside TensorFlow 1" do
  include CentralDifferences

  include_context "with files"

  def tf = TensorStream

  def expect_same(actual, wanted)
    return expect(actual).to(wanted.is_a?(Float) ? be_a(Float).and(be_within(2e-5 * [1, wanted.abs].max).of(wanted)) : eql(wanted)) unless wanted.is_a?(Array)

    expect(actual).to be_an(Array).and have_attributes(size: wanted.size)
    actual.zip(wanted) { |pair| expect_same(*pair) }
  end

  groups = TensorFlowCase::ALL.group_by { |entry| entry.kind[/Variables|Distributions/] }

  groups.fetch(nil).each do |entry|
    describe entry.source do
      {ruby: true, tensorflow: false}.each do |numerics, lengths|
        it "has its values, types and shapes under #{numerics}", numerics: do
          result, feeds = entry.build(lengths:)
          tf.global_variables_initializer.run
          expect_same(tf.session(:rust_evaluator).run(result, feeds), entry.want)
          parts = [result].flatten
          expect(parts.map { |part| part.dtype.to_s.sub("boolean", "bool") }).to eq(entry.types)
          parts.zip([tf.session.run(parts, feed_dict: feeds, as: :tensor)].flatten) do |part, value|
            expect(TensorStreamRs::Inference::Dims.agree?(part.shape.shape, value.shape)).to be(true)
          end
        end
      end

      if entry.differentiable?
        it "has the gradients of central differences", numerics: :tensorflow do
          result, feeds = entry.build(float: :float64)
          sources, parts = [feeds.keys, [result].flatten].map { |list| list.select { |tensor| tensor.dtype == :float64 } }
          session = tf.session(:rust_evaluator)
          expect_right_gradients(session, scalar_of(session, parts, feeds), feeds, sources)
        end
      end

      next if entry.random? || entry.source.match?(/picture|png|global_step/)

      it "has its values in ONNX", numerics: :tensorflow do
        result, feeds = entry.build
        inputs, outputs = feeds.keys.to_h { |input| [input.name, input] }, [result].flatten.each_with_index.to_h { |part, at| ["out#{at}", part] }
        exporting = -> { TensorStreamRs.export_onnx(scratch("a.onnx"), inputs:, outputs:) }
        next expect(&exporting).to raise_error(TensorStream::ValueError, /does not cover/) if entry.source.match?(/cumprod|gradients|"div"/)

        exporting.call
        copies = tf.session.run(TensorStreamRs.import_onnx(scratch("a.onnx"), inputs:).values, feed_dict: feeds)
        expect_same(copies.flatten, [entry.want].flatten)
      end
    end
  end

  groups.fetch("Variables").each do |entry|
    it "changes variables as two runs of #{entry.source} do", numerics: :tensorflow do
      variables = {v: tf.Variable([[1.0, -2.0], [3.0, 0.5], [-1.5, 4.0]], name: "v"), counts: tf.Variable([1, 2, 3], name: "counts", trainable: false, dtype: tf.int32)}
      step, feeds = entry.build(**variables)
      tf.global_variables_initializer.run
      2.times { step.run(feed_dict: feeds) }
      expect_same(tf.session.run(%w[v:0 counts:0]), entry.want)
    end
  end

  groups.fetch("Distributions").each do |entry|
    it "has the quantiles of #{entry.source}", numerics: :tensorflow do
      tf.set_random_seed(3)
      result, = entry.build
      tf.global_variables_initializer.run
      drawn = result.eval(as: :tensor)
      expect(drawn.shape).to eq(entry.shape)
      sorted, spread = drawn.reshape(-1).to_a.sort, entry.want.last - entry.want.first
      expect([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99].map { |share| sorted[sorted.size * share] }).to match(entry.want.map { |value| be_within(0.025 * spread).of(value) })
    end
  end
end
