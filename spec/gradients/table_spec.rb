# frozen_string_literal: true

require_relative "table"

RSpec.describe "every gradient rule", numerics: :tensorflow do
  include CentralDifferences

  def operations = TensorStream.get_default_graph.nodes.values.map(&:operation).uniq

  def host_ops_only? = (operations - TensorStream::Evaluator::RubyEvaluator.ops.keys).empty?

  def build(row, shapes:, type: :float64)
    feeds = row.values.to_h { |value| [TensorStream.placeholder(type, shape: (shape_of(value) if shapes)), value] }
    [[row.build.call(*feeds.keys)].flatten, feeds]
  end

  it "has a row, or is declared to have no gradient" do
    ops = TensorStream::Evaluator::RustEvaluator.ops.keys
    exempt = ops.select { |op| %i[non_differentiable unsupported].include?(TensorStreamRs::Gradients.status(op)) }

    expect(ops - exempt - GradientTable.all.map(&:op)).to be_empty
    expect(exempt & GradientTable.all.map(&:op)).to be_empty
  end

  GradientTable.all.each do |row|
    describe "#{row.op}, #{row.label}" do
      before { allow($stdout).to receive(:puts) } if row.op == :print

      {"known" => true, "unknown" => false}.each do |knowledge, shapes|
        it "matches central differences, with shapes #{knowledge}" do
          session = TensorStream.session(:rust_evaluator)
          results, feeds = build(row, shapes: shapes)
          expect(operations).to include(row.op)

          gradients = expect_right_gradients(session, scalar_of(session, results, feeds), feeds)
          # A loop has no second derivative; the loop specs check the error.
          expect_right_gradients(session, scalar_of(session, gradients, feeds), feeds) unless operations.include?(:while_loop)
        end
      end

      it "gives a graph of TensorStream's ops a gradient of its ops, of the type of its input" do
        results, feeds = build(row, shapes: false, type: :float32)
        host_graph = host_ops_only?
        gradients = TensorStream.gradients(results, feeds.keys)

        expect(host_ops_only?).to be(host_graph)
        expect(gradients.map(&:data_type)).to all(be(:float32))
        next unless host_graph && row.ruby

        session = TensorStream.session(:ruby_evaluator)
        results, feeds = build(row, shapes: false)
        expect_right_gradients(session, scalar_of(session, results, feeds), feeds)
      end
    end
  end
end
