# frozen_string_literal: true

require_relative "../gradients/table"

# The gradient table has a graph for every differentiable op. `rake models:exports` gives the same files to ONNX Runtime.
RSpec.describe "a graph that is written and read back", numerics: :tensorflow do
  include CentralDifferences

  include_context "with files"

  def build(row)
    inputs = row.values.each_with_index.to_h { |value, at| ["x#{at}", TensorStream.placeholder(:float64, shape: shape_of(value), name: "x#{at}")] }
    [inputs, [row.build.call(*inputs.values)].flatten.each_with_index.to_h { |result, at| ["y#{at}", result] }]
  end

  gradient_ops = /_grad|_backprop_filter|depthwise_conv2d_backprop|gelu_slope|scatter_along/
  without_equal = /cumprod|dynamic_|setdiff1d|truncate\z|broadcast_transform|\Acond\z|attention_dropout|collective/
  refusals = /attention.*dropout|axis is not a constant|order is not a constant|no such output|SYMMETRIC/

  GradientTable.all.each do |row|
    before { allow($stdout).to receive(:puts) } if row.op == :print

    it "keeps the values and the gradients of #{row.op}, #{row.label}, through ONNX" do
      inputs, outputs = build(row)
      begin
        TensorStreamRs.export_onnx(scratch("a.onnx"), inputs:, outputs:)
      rescue TensorStream::ValueError => error
        next expect(error.message).to match(refusals).or(satisfy { |message| message[/\w+/].match?(Regexp.union(gradient_ops, without_equal)) })
      end
      imported = TensorStreamRs.import_onnx(scratch("a.onnx"), inputs:)
      session, feed_dict = TensorStream.session, inputs.values.zip(row.values).to_h
      results = [outputs, imported].map do |named|
        session.run(named.values + TensorStream.gradients(scalar_of(session, named.values, feed_dict), inputs.values), feed_dict:)
      end
      # ONNX keeps attributes in float32.
      results.transpose.each { |original, copy| expect_close(copy, original, tolerance: 1e-6) }
    end

    it "keeps the values of #{row.op}, #{row.label}, through as_graph_def" do
      inputs, outputs = build(row)
      begin
        copy = TensorStream::Graph.parse_from_string(TensorStream.get_default_graph.as_graph_def)
      rescue TensorStream::ValueError => error
        next expect(error.message).to match(/cannot write it as text: (an option is a TensorStream::Operation|.*TensorStream::)/)
      end
      feed_dict = inputs.keys.zip(row.values).to_h
      expect(TensorStream.session.run(outputs.values.map { |output| copy[output.name] }, feed_dict:)).to eq(TensorStream.session.run(outputs.values, feed_dict:))
    end
  end
end
