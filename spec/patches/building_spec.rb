# frozen_string_literal: true

RSpec.describe "building a graph" do
  let(:tf) { TensorStream }
  let(:graph) { tf.get_default_graph }

  it "builds a chain deeper than the stack, inside a Fiber" do
    fiber = Fiber.new do
      x = tf.placeholder(:float32)
      last = 5000.times.reduce(x) { |y, _| -y }
      {last_name: last.name, consumers: x.consumers.size}
    end

    expect(fiber.resume).to eq(last_name: "negate_4999", consumers: 5000)
  end

  it "allocates no more for a late op than for an early one" do
    y = tf.placeholder(:float32)
    allocations = Array.new(5) do
      before = GC.stat(:total_allocated_objects)
      400.times { y += y }
      GC.stat(:total_allocated_objects) - before
    end

    expect(allocations.last).to be < allocations.first * 1.1
  end

  describe "consumers and outputs" do
    it "lists them oldest first, and sees nodes added since the last question" do
      x = tf.constant(1.0)
      sine = tf.sin(x)
      expect(x.consumers).to eq(Set["sin"])

      tf.add(tf.cos(sine), x * x)
      expect(x.consumers.to_a).to eq(%w[sin cos mul add])
      expect(x.op.outputs).to eq(%w[sin mul])
    end

    it "sees through nested groups, variables and options" do
      w = tf.variable([1.0, 2.0])
      size = tf.constant([1])
      tf.group([[w], nil], name: "both")
      tf.slice(w, [0], size)

      expect(w.consumers.to_a).to eq(%w[both slice])
      expect(size.consumers.to_a).to eq(%w[slice])
    end
  end

  describe "names" do
    it "skips names that were taken by hand" do
      expect(tf.constant(1).name).to eq("Const")
      expect(tf.constant(1, name: "Const_2").name).to eq("Const_2")
      expect(tf.constant(1).name).to eq("Const_1")
      expect(tf.constant(1).name).to eq("Const_3")
      expect(tf.constant(1, name: "Const_2").name).to eq("Const_2_1")
    end

    it "starts again after a reset" do
      3.times { tf.constant(1) }
      tf.reset_default_graph

      expect(Array.new(2) { tf.constant(1).name }).to eq(%w[Const Const_1])
    end

    it "numbers default scope names within each graph" do
      2.times do
        tf.reset_default_graph
        tf.variable_scope("layer_1") { nil }

        expect(Array.new(3) { tf.variable_scope(nil, "layer") { |name| name } }).to eq(%w[layer layer_2 layer_3])
      end
    end
  end

  describe "the user's line" do
    it "is known for every kind of node, however deep in the library it was built" do
      line = "#{__FILE__}:#{__LINE__ + 1}"
      TensorStream::Train::AdamOptimizer.new.minimize(tf.reduce_sum(tf.variable([1.0]) * tf.placeholder(:float32)))

      expect(graph.nodes.values.map(&:user_line).uniq).to eq([line])
    end

    it "starts a short source" do
      line = "#{__FILE__}:#{__LINE__ + 1}"
      x = tf.constant(1.0)

      expect(x.source).to start_with("#{line}\n")
      expect(x.op.source).to start_with("#{line}\n")
      expect(x.source.lines.size).to be_between(2, 4)
    end
  end

  it "describes a product without walking the graph above it" do
    y = 80.times.reduce(tf.constant(1.0)) { |x, _| x * x }

    expect(y.to_math(true, 1).strip).to eq("(mul_78 * mul_78)")
  end

  it "restores the default graph when as_default raises" do
    outer = graph

    expect { tf.graph.as_default { raise IOError } }.to raise_error(IOError)
    expect(tf.get_default_graph).to be(outer)
  end
end
