# frozen_string_literal: true

# Models of a few nodes, for cases that the recorded ones lack. Each expected value is NumPy's.
RSpec.describe "a small ONNX model" do
  let(:messages) { TensorStreamRs::Exchange::Onnx::Messages }

  def node(op, inputs, output, **attributes) = messages.node(op, inputs, [output], attributes)

  def weight(name, value, dtype) = messages.tensor(TensorStreamRs::Tensor.new(value, dtype:), name)

  # @param inputs [Array<Array>] the name, the type and the shape of each
  def model(nodes, inputs:, outputs:, weights: [])
    graph = {
      node: nodes,
      initializer: weights,
      input: inputs.map { |name, dtype, shape| messages.port(name, dtype, shape) },
      output: outputs.map { |name| messages.port(name, :float32, nil) }
    }
    message = {ir_version: 8, opset_import: [{domain: "", version: 18}], graph:}
    TensorStreamRs::Model.load(StringIO.new(TensorStreamRs::Exchange::Onnx::SCHEMA.dump(message)))
  end

  describe "that replaces some lengths of a shape" do
    def replaced(numbers)
      nodes = [
        node("Shape", ["x"], "shape"), node("Equal", %w[shape numbers], "same"),
        node("Where", %w[same nines shape], "lengths"), node("Cast", ["lengths"], "y", to: 1)
      ]
      weights = [weight("numbers", numbers, :int64), weight("nines", [9, 9], :int64)]
      model(nodes, inputs: [["x", :float32, ["rows", 2]]], outputs: ["y"], weights:).predict({x: [[0, 0]] * 3})["y"]
    end

    it "keeps a length that is compared with -1" do
      expect(replaced([-1, 2])).to eq([3, 9])
    end

    it "replaces one that only the run finds equal" do
      expect(replaced([3, -1])).to eq([9, 2])
    end
  end

  describe "with a Pad whose amounts are an input" do
    let(:padding) do
      nodes = [node("Transpose", ["x"], "moved", perm: [1, 2, 0]), node("Pad", %w[moved pads filler], "y")]
      inputs = [["x", :float32, [3, 1, 2]], ["pads", :int64, [6]]]
      model(nodes, inputs:, outputs: ["y"], weights: [weight("filler", 9, :float32)])
    end
    # Once it is transposed, this is [[[1, 3, 5], [2, 4, 6]]].
    let(:x) { [[[1, 2]], [[3, 4]], [[5, 6]]] }

    it "pads each axis of a transposed value by its own amounts" do
      expect(padding.predict({x:, pads: [0, 1, 0, 0, 0, 1]})["y"]).to eq([[[9, 9, 9, 9], [1, 3, 5, 9], [2, 4, 6, 9]]])
    end

    it "crops by negative amounts" do
      expect(padding.predict({x:, pads: [0, 0, -1, 0, -1, 1]})["y"]).to eq([[[3, 5, 9]]])
    end
  end

  it "does not take -0.0 for 0.0, though equal constants share a node" do
    nodes = [node("Div", %w[x zero], "up"), node("Div", %w[x minus_zero], "down")]
    weights = [weight("zero", 0.0, :float32), weight("minus_zero", -0.0, :float32)]

    results = model(nodes, inputs: [["x", :float32, []]], outputs: %w[up down], weights:).predict({x: 1})

    expect(results).to eq("up" => Float::INFINITY, "down" => -Float::INFINITY)
  end

  it "keeps constants of one content but two shapes apart" do
    nodes = [node("Add", %w[x row], "wide"), node("Add", %w[x column], "tall")]
    weights = [weight("row", [[1, 2]], :float32), weight("column", [[1], [2]], :float32)]

    results = model(nodes, inputs: [["x", :float32, []]], outputs: %w[wide tall], weights:).predict({x: 1})

    expect(results).to eq("wide" => [[2, 3]], "tall" => [[2], [3]])
  end
end
