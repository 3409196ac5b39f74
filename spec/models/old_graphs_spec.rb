# frozen_string_literal: true

# Each expected value follows from TensorFlow's definition of the op.
RSpec.describe "a frozen graph from an old TensorFlow" do
  include Graphs

  def model(*nodes) = TensorStreamRs::Model.load(StringIO.new(nodes.join("\n")))

  def node(name, op, inputs = [], **attributes)
    entries = attributes.map { |key, value| %(attr { key: "#{key}" value { #{value} } }) }
    %(node { name: "#{name}" op: "#{op}" input: #{inputs} #{entries.join(" ")} })
  end

  def dims(shape) = shape.map { |size| "dim { size: #{size} }" }.join(" ")

  def input(*shape) = node("x", "Placeholder", dtype: "type: DT_FLOAT", shape: "shape { #{dims(shape)} }")

  def floats(name, values, shape = [values.size])
    node(name, "Const", value: "tensor { dtype: DT_FLOAT tensor_shape { #{dims(shape)} } float_val: #{values} }")
  end

  def integers(name, values, shape = [values.size])
    node(name, "Const", value: "tensor { dtype: DT_INT32 tensor_shape { #{dims(shape)} } int_val: #{values} }")
  end

  let(:negation) { node("y", "Neg", ["x"]) }

  describe "with a placeholder of an empty shape" do
    it "takes any shape up to producer 21" do
      expect(model(input, negation, "versions { producer: 21 }").predict({x: [1, 2]})).to eq("y" => [-1, -2])
    end

    it "takes any shape if it has no version" do
      expect(model(input, negation).predict({x: [1, 2]})).to eq("y" => [-1, -2])
    end

    it "takes only a scalar from producer 22 on" do
      expect { model(input, negation, "versions { producer: 22 }").predict({x: [1, 2]}) }.to raise_value_error(/shape/)
    end

    it "learns the rank that an op needs from the first run" do
      rank = model(input, node("y", "Rank", ["x"]))

      expect([[1], [[1]], 1].map { |x| rank.predict({x:})["y"] }).to eq([1, 2, 0])
    end

    it "has a placeholder of unknown rank when it is copied node for node" do
      expect(TensorStream::Graph.parse_from_string(input)["x"].shape.ndims).to be_nil
    end
  end

  describe "with a dropout whose rate has a default" do
    let(:dropout) do
      model(
        input(2), floats("one", [1.0], []), node("keep", "PlaceholderWithDefault", ["one"], dtype: "type: DT_FLOAT"),
        node("shape", "Shape", ["x"]), node("noise", "RandomUniform", ["shape"], dtype: "type: DT_FLOAT"),
        node("sum", "Add", %w[noise keep]), node("mask", "Floor", ["sum"]), node("y", "Mul", %w[x mask])
      )
    end

    it "uses the default" do
      expect(dropout.predict({x: [2, 3]})).to eq("y" => [2, 3])
    end

    it "can be fed another" do
      expect(dropout.predict({"x" => [2, 3], "keep:0" => 0.0})).to eq("y" => [0, 0])
    end
  end

  ["\n#\n", "\n\n\n", "\n \n"].each do |start|
    it "is text if it starts with #{start.inspect}, as a binary graph may" do
      expect(model(start + input(1), negation).predict({x: [1]})).to eq("y" => [-1])
    end
  end

  it "may give Conv2DBackpropInput only a height and a width" do
    window = {strides: "list { i: [1, 1, 1, 1] }", padding: %(s: "VALID")}
    spread = model(input(1, 1, 1, 1), integers("sizes", [1, 2]), floats("w", [2.0, 5.0], [1, 2, 1, 1]),
      node("y", "Conv2DBackpropInput", %w[sizes w x], **window))

    expect(spread.predict({x: [[[[3]]]]})).to eq("y" => [[[[6], [15]]]])
  end

  it "gives Concat its axis first" do
    joined = model(input(1, 2), integers("axis", [1], []), node("y", "Concat", %w[axis x x]))

    expect(joined.predict({x: [[1, 2]]})).to eq("y" => [[1, 2, 1, 2]])
  end

  it "gathers along the first axis" do
    picked = model(input(2, 1), integers("at", [1, 1, 0]), node("y", "Gather", %w[x at], validate_indices: "b: true"))

    expect(picked.predict({x: [[5], [6]]})).to eq("y" => [[6], [6], [5]])
  end

  it "gives TopK its count as an attribute" do
    largest = model(input(3), node("top", "TopK", ["x"], k: "i: 2"), node("y", "Identity", ["top:1"]))

    expect(largest.predict({x: [5, 7, 6]})).to eq("y" => [1, 2])
  end

  it "calls the reciprocal Inv" do
    expect(model(input(1), node("y", "Inv", ["x"])).predict({x: [4]})).to eq("y" => [0.25])
  end

  it "sums the squares in an LRN's window" do
    normalized = model(input(1, 1, 1, 3), node("y", "LRN", ["x"], depth_radius: "i: 1", alpha: "f: 2", beta: "f: 1"))

    y = normalized.predict({x: [[[[1, 2, 3]]]]})["y"]

    expect(y.flatten).to be_values([1 / 11.0, 2 / 29.0, 3 / 27.0], relative: 1e-6)
  end

  {true => 16, false => 7.5}.each do |scaled, expected|
    it "has a BatchNormWithGlobalNormalization with scale_after_normalization = #{scaled}" do
      statistics = {"mean" => 1.0, "variance" => 3.0, "offset" => 7.0, "scale" => 18.0}
      norm = node("y", "BatchNormWithGlobalNormalization", ["x", *statistics.keys],
        variance_epsilon: "f: 1", scale_after_normalization: "b: #{scaled}")
      constants = statistics.map { |name, value| floats(name, [value]) }

      expect(model(input(1, 1, 1, 1), *constants, norm).predict({x: [[[[2]]]]})).to eq("y" => [[[[expected]]]])
    end
  end
end
