# frozen_string_literal: true

require_relative "table"

RSpec.describe "every gradient rule", numerics: :tensorflow do
  include CentralDifferences
  include Graphs

  def ops_in_graph = tf.get_default_graph.nodes.values.map(&:operation).uniq

  def only_host_ops? = (ops_in_graph - TensorStream::Evaluator::RubyEvaluator.ops.keys).empty?

  # @return [Array(Array, Hash)] the row's results, and the feeds of its placeholders
  def build(row, known_shapes: false, dtype: :float64)
    feeds = row.values.to_h do |value|
      shape = shape_of(value) if known_shapes
      [tf.placeholder(dtype, shape:), value]
    end
    results = [row.build.call(*feeds.keys)].flatten
    [results, feeds]
  end

  def expect_right_on_ruby_evaluator(row)
    session = tf.session(:ruby_evaluator)
    results, feeds = build(row)
    expect_right_gradients(session, scalar_of(session, results, feeds), feeds)
  end

  describe "of an op" do
    let(:ops) { TensorStream::Evaluator::RustEvaluator.ops.keys }
    let(:with_rows) { GradientTable.all.map(&:op) }
    let(:without_gradient) do
      ops.select { |name| %i[non_differentiable unsupported].include?(TensorStreamRs::Gradients.status(name)) }
    end

    it "has a row, unless the op is declared to have no gradient" do
      expect(ops - without_gradient - with_rows).to be_empty
    end

    it "has no row if the op is declared to have no gradient" do
      expect(without_gradient & with_rows).to be_empty
    end
  end

  GradientTable.all.each do |row|
    describe "#{row.op}, #{row.label}" do
      before { allow($stdout).to receive(:puts) } if row.op == :print

      {"known" => true, "unknown" => false}.each do |knowledge, known_shapes|
        it "matches central differences to the second order, with shapes #{knowledge}" do
          session = tf.session(:rust_evaluator)
          results, feeds = build(row, known_shapes:)
          expect(ops_in_graph).to include(row.op)

          gradients = expect_right_gradients(session, scalar_of(session, results, feeds), feeds)
          # A loop has no second derivative; the loop specs check the error.
          next if ops_in_graph.include?(:while_loop)

          expect_right_gradients(session, scalar_of(session, gradients, feeds), feeds)
        end
      end

      it "has its input's type, and stays within TensorStream's ops if the graph does" do
        results, feeds = build(row, dtype: :float32)
        portable = only_host_ops?
        gradients = tf.gradients(results, feeds.keys)

        expect(gradients.map(&:data_type)).to all(be(:float32))
        expect(only_host_ops?).to be(portable)
        expect_right_on_ruby_evaluator(row) if portable && row.ruby
      end
    end
  end
end
