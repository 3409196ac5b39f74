# frozen_string_literal: true

require "stringio"

# Writes and runs a model of a single node, whose attributes are plain Ruby values.
RSpec.shared_context "with models of one node" do
  let(:nan) { Float::NAN }

  def onnx = TensorStreamRs::Exchange::Onnx

  def tensor(values, dtype = nil) = TensorStreamRs::Tensor.new(values, dtype:)

  def floats(values) = tensor(values, :float32)

  def integers(values) = tensor(values, :int64)

  def strings(values) = tensor(values, :string)

  def be_about(expected)
    expected.is_a?(Array) ? match(expected.map { |item| be_about(item) }) : be_within(1e-4).of(expected)
  end

  def raise_format_error(message) = raise_error(TensorStreamRs::FormatError, message)

  # @param inputs [Array<Tensor>] each is declared with its type and its rank, but any lengths
  # @param gives [Symbol, Array<Symbol>] the type of the output, or of each
  # @return [Array] that output, or each
  def run_node(op, *inputs, gives: :float32, **options)
    ports = inputs.map.with_index { |input, at| onnx::Messages.port("x#{at}", input.dtype, ["any"] * input.rank) }
    outputs = Array(gives).map.with_index { |dtype, at| onnx::Messages.port("y#{at}", dtype, nil) }
    model = TensorStreamRs::Model.load(node_file(op, ports, outputs, **options))
    results = model.predict(ports.map { |port| port[:name] }.zip(inputs).to_h).values
    gives.is_a?(Array) ? results : results.first
  end

  # @param inputs [Array<Hash>] the messages of the ports, as are `outputs`
  def node_file(op, inputs, outputs, version: 3, opset: 21, **attributes)
    domain, _, op_type = op.rpartition(".")
    input, output = [inputs, outputs].map { |ports| ports.map { |port| port[:name] } }
    node = {op_type:, domain:, input:, output:, attribute: attributes.map { |name, value| attribute(name, value) }}
    opset_import = [{domain: "", version: opset}, {domain: "ai.onnx.ml", version:}, {domain: "com.microsoft", version: 1}]
    graph = {name: "one", node: [node], input: inputs, output: outputs}
    StringIO.new(onnx::SCHEMA.dump({ir_version: 10, opset_import:, graph:}))
  end

  def attribute(name, value)
    field = case value
    in Float then :f
    in Integer then :i
    in String then :s
    in TensorStreamRs::Tensor then :t
    in [Float, *] then :floats
    in [String, *] then :strings
    in Array then :ints
    end
    value = onnx::Messages.tensor(value) if field == :t
    {:name => name.to_s, :type => onnx::ATTRIBUTE_FIELDS.key(field), field => value}
  end
end
