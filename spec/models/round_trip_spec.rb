# frozen_string_literal: true

require_relative "../gradients/table"

# The gradient table has a graph for every differentiable op.
# `rake models:exports` gives the same files to ONNX Runtime.
RSpec.describe "a graph that is written and read back", numerics: :tensorflow do
  include CentralDifferences

  include_context "with files"

  # Every row must make the trip, unless it is listed here. Then it must be refused, and for the reason given.
  not_covered = "ONNX export does not cover this op"
  ops_not_in_onnx = %i[
    avg_pool_grad bias_add_grad broadcast_transform case_grad collective_wait conv2d_backprop_filter cumprod
    depthwise_conv2d_backprop_filter depthwise_conv2d_backprop_input dynamic_partition
    flow_dynamic_stitch gelu_slope layer_norm_grad max_pool_grad max_pool_grad_grad rsqrt_grad
    scatter_along setdiff1d sigmoid_grad softmax_grad strided_slice_grad tanh_grad truncate
  ]
  onnx_refusals = {
    "attention, dropout" => "it has dropout",
    "attention_grad, causal" => "ONNX has no such output",
    "concat, an axis known only when run" => "its axis is not a constant",
    "cond, false" => not_covered,
    "cond, true" => not_covered,
    "gather, partitioned tables" => not_covered,
    "gather_grad, axis 1" => "it sums along an inner axis",
    "pad, SYMMETRIC" => "ONNX has no SYMMETRIC padding",
    "transpose, a negative axis known only when run" => "its order is not a constant",
    "while_loop, a variable that broadcasting widens" => "ONNX needs the rank of y0"
  }
  text_refusals = {
    "cond, false" => "an option is a TensorStream::Operation",
    "cond, true" => "an option is a TensorStream::Operation",
    "const, tensors inside" => "its value holds other nodes",
    "slice, known only when run" => "an option is a TensorStream::Operation"
  }

  let(:tf) { TensorStream }
  let(:session) { tf.session }
  let(:path) { scratch("model.onnx") }
  let(:inputs) do
    row.values.each_with_index.to_h do |value, position|
      ["x#{position}", tf.placeholder(:float64, shape: shape_of(value), name: "x#{position}")]
    end
  end
  let(:outputs) do
    results = [row.build.call(*inputs.values)].flatten
    results.each_with_index.to_h { |result, position| ["y#{position}", result] }
  end

  def export = TensorStreamRs.export_onnx(path, inputs:, outputs:)

  def graph_text = outputs.values.first.graph.as_graph_def

  def values_and_gradients(results)
    feed_dict = inputs.values.zip(row.values).to_h
    gradients = tf.gradients(scalar_of(session, results, feed_dict), inputs.values)
    session.run(results + gradients, feed_dict:)
  end

  it "lists as refused only rows of the table" do
    titles = GradientTable.all.map { |row| "#{row.op}, #{row.label}" }

    expect(titles).to include(*onnx_refusals.keys, *text_refusals.keys)
    expect(GradientTable.all.map(&:op)).to include(*ops_not_in_onnx)
  end

  GradientTable.all.each do |table_row|
    title = "#{table_row.op}, #{table_row.label}"
    onnx_reason = ops_not_in_onnx.include?(table_row.op) ? not_covered : onnx_refusals[title]
    text_reason = text_refusals[title]

    describe title do
      let(:row) { table_row }

      before { allow($stdout).to receive(:puts) } if table_row.op == :print

      if onnx_reason
        it "is refused by ONNX export: #{onnx_reason}" do
          expect { export }.to raise_error(TensorStream::ValueError, /cannot export( it)?: #{onnx_reason}/)
        end
      else
        it "keeps its values and its gradients through ONNX" do
          export
          imported = TensorStreamRs.import_onnx(path, inputs:)

          expected = values_and_gradients(outputs.values)
          actual = values_and_gradients(imported.values)
          expect(actual.size).to eq(expected.size)
          # ONNX keeps attributes in float32.
          actual.zip(expected) { |copy, original| expect_close(copy, original, tolerance: 1e-6) }
        end
      end

      if text_reason
        it "is refused by as_graph_def: #{text_reason}" do
          expect { graph_text }
            .to raise_error(TensorStream::ValueError, a_string_including("cannot write it as text: #{text_reason}"))
        end
      else
        it "keeps its values through as_graph_def" do
          copy = TensorStream::Graph.parse_from_string(graph_text)
          copied_outputs = outputs.values.map { |output| copy[output.name] }
          feed_dict = inputs.keys.zip(row.values).to_h

          expect(session.run(copied_outputs, feed_dict:)).to eq(session.run(outputs.values, feed_dict:))
        end
      end
    end
  end
end
