# frozen_string_literal: true

RSpec.describe "A checkpoint's graph" do
  include_context "with files"

  let(:ts) { TensorStream }
  let(:session) { ts.session }
  let(:saver) { TensorStream::Train::Saver.new }

  def start = session.run(ts.global_variables_initializer)

  def parse(text) = YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)

  def saved(name = "model.yaml") = parse(File.read(scratch(name)))

  def names(records) = records.map { |record| record[:name] }

  it "reads back as the graph that Psych writes" do
    stub_const("TensorStreamRs::GraphFiles::YamlText::PIECE", 8)
    floats = [0.1, -0.0, 1e-7, 1e16, 1.5e300, 5e-324, Float::INFINITY, -Float::INFINITY, Float::NAN]
    texts = ["", "true", ":a", "1e3", "a: b", "é😀\n\"\\\t\0\u0085", "\xff".b, "é".b, " #"]
    [floats, floats * 3, [floats] * 3, [[1, 2.5]] * 20, texts, [], [[], []], 2**64 - 1, false, *floats].each { |value| ts.constant(value, name: "é: null") }
    {[] => :float32, [2, 1, 3] => :float16, [3, 0, 2] => :int8, [2, 2] => :uint64, [5, 3] => :boolean, [2, 20] => :float32}.each do |shape, dtype|
      ts.constant(TensorStreamRs::Tensor.new(shape:, dtype:) { |index| (dtype == :boolean) ? index.odd? : index / 7.0 })
    end
    ts.constant(TensorStreamRs::Tensor.new([texts]))
    ts._op(:identity, ts.constant(1), "odd key": {"a" => [:b, nil], :"c d" => {}, 1 => ts.constant(2)})
    w = ts.variable([1.0, 2.0])
    TensorStream::Train::AdamOptimizer.new.minimize(ts.reduce_sum(ts.while_loop(->(i, _) { i < 2 }, ->(i, x) { [i + 1, x * w] }, [0, w]).last))
    start
    saver.save(session, folder)
    # As text, since NaN equals nothing and -0.0 equals 0.0.
    expect(saved.map(&:inspect)).to eq(parse(TensorStream::Yaml.new.get_string(ts.get_default_graph)).map(&:inspect))
  end

  it "holds doubles exactly" do
    random = Random.new(1)
    doubles = random.bytes(16_000).unpack("E*").reject(&:nan?)
    ts.constant(doubles, name: "doubles")
    saver.save(session, folder)
    expect(saved.first[:attrs][:value]).to eql(doubles)
  end

  context "when it is saved again" do
    let!(:scaled) { ts.multiply(ts.variable(1.0), 2.0, name: "scaled") }

    before do
      start
      saver.save(session, folder)
    end

    it "is left alone, or copied to another folder, if nothing has changed" do
      expect(TensorStreamRs::GraphFiles::YamlText).not_to receive(:write)
      expect { saver.save(session, folder, global_step: 2) }.not_to change { File.stat(scratch("model.yaml")).ino }
      saver.save(session, scratch("other"))
      expect(saved("other/model.yaml")).to eq(saved)
    end

    it "has a node that was added or changed" do
      ts.constant(5, name: "late")
      saver.save(session, folder)
      expect(names(saved)).to include("late")
      scaled.set_input(1, ts.get_default_graph["late"])
      saver.save(session, folder)
      expect(saved.find { |record| record[:name] == "scaled" }[:inputs].last).to eq("late")
    end

    it "replaces a file that something else has changed or removed" do
      [-> { scratch("model.yaml", "--- []") }, -> { File.delete(scratch("model.yaml")) }].each do |meddle|
        meddle.call
        saver.save(session, folder)
        expect(names(saved)).to include("scaled")
      end
    end
  end

  %i[yaml safetensors].product(%i[GradientDescent Adam RMSProp]) do |format, optimizer|
    it "freezes from #{format} without #{optimizer}'s gradients and slots" do
      x, step = ts.placeholder(:float32, shape: [nil, 2], name: "x"), ts.variable(0, name: "step", trainable: false)
      y = ts.tanh(x.matmul(ts.variable([[0.5], [-1.0]], name: "w")) + ts.variable([0.1], name: "b"), name: "y")
      loss = ts.reduce_mean(ts.square(y - 1.0), name: "loss")
      model = ts.get_default_graph.node_keys.dup
      saliency = ts.identity(ts.gradients(y, [x]).first, name: "saliency")
      training = TensorStream::Train.const_get(:"#{optimizer}Optimizer").new(0.1)
      pairs = training.compute_gradients(loss).map { |gradient, variable| [ts.clip_by_value(gradient, -1.0, 1.0), variable] }
      train = training.apply_gradients(pairs, global_step: step)
      start
      session.run(train, feed_dict: {x => [[1.0, 2.0]]})
      expected = session.run([y, loss, saliency, step], feed_dict: {x => [[3.0, 1.0]]})
      saver.save(session, folder, format:)
      TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))

      graph = TensorStream::YamlLoader.new(TensorStream::Graph.create_default).load_from_file(scratch("frozen.yaml"))
      frozen = session.run([y, loss, saliency, step.op].map { |node| graph[node.name] }, feed_dict: {graph["x"] => [[3.0, 1.0]]})
      expect(frozen.flatten).to match(expected.flatten.map { |value| be_within(1e-6).of(value) })
      needed = TensorStreamRs::Traversal.postorder([graph["saliency"]]) { |node| TensorStreamRs::Readers.sources(node) }.keys.map(&:name)
      expect(graph.node_keys - model - needed).to be_empty
    end
  end
end
