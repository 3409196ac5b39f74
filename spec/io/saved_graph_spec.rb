# frozen_string_literal: true

RSpec.describe "A checkpoint's graph" do
  include Graphs

  include_context "with files"

  let(:saver) { TensorStream::Train::Saver.new }

  def parse(text) = YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)

  def saved_records(file = "model.yaml") = parse(File.read(scratch(file)))

  def saved_names = saved_records.map { |record| record[:name] }

  describe "reads back as the graph that Psych writes" do
    let(:floats) { [0.1, -0.0, 1e-7, 1e16, 1.5e300, 5e-324, Float::INFINITY, -Float::INFINITY, Float::NAN] }
    let(:texts) { ["", "true", ":a", "1e3", "a: b", "é😀\n\"\\\t\0\u0085", "\xff".b, "é".b, " #"] }

    # So that small tensors are written in several pieces.
    before { stub_const("TensorStreamRs::GraphFiles::YamlText::PIECE", 8) }

    # As text, since NaN equals nothing and -0.0 equals 0.0.
    def expect_same_as_psych
      saver.save(started, folder)
      from_psych = parse(TensorStream::Yaml.new.get_string(tf.get_default_graph))

      expect(saved_records.map(&:inspect)).to eq(from_psych.map(&:inspect))
    end

    it "with awkward numbers, strings and names" do
      arrays = [floats, floats * 3, [floats] * 3, [[1, 2.5]] * 20, texts, [], [[], []]]
      scalars = [2**64 - 1, false, *floats]
      (arrays + scalars).each { |value| tf.constant(value, name: "é: null") }

      expect_same_as_psych
    end

    it "with native tensors" do
      {[] => :float32, [2, 1, 3] => :float16, [3, 0, 2] => :int8, [2, 2] => :uint64, [2, 20] => :float32}
        .each { |shape, dtype| tf.constant(TensorStreamRs::Tensor.new(shape:, dtype:) { |index| index / 7.0 }) }
      tf.constant(TensorStreamRs::Tensor.new(shape: [5, 3], dtype: :boolean, &:odd?))
      tf.constant(TensorStreamRs::Tensor.new([texts]))

      expect_same_as_psych
    end

    it "with awkward options" do
      tf._op(:identity, tf.constant(1), "odd key": {"a" => [:b, nil], :"c d" => {}, 1 => tf.constant(2)})

      expect_same_as_psych
    end

    it "with a loop, its gradient and an optimizer" do
      w = tf.variable([1.0, 2.0])
      _, power = tf.while_loop(->(i, _) { i < 2 }, ->(i, x) { [i + 1, x * w] }, [0, w])
      TensorStream::Train::AdamOptimizer.new.minimize(tf.reduce_sum(power))

      expect_same_as_psych
    end
  end

  it "holds doubles exactly" do
    doubles = Random.new(1).bytes(16_000).unpack("E*").reject(&:nan?)
    tf.constant(doubles, name: "doubles")

    saver.save(tf.session, folder)

    expect(saved_records.first[:attrs][:value]).to eql(doubles)
  end

  context "when it is saved again" do
    let!(:scaled) { tf.multiply(tf.variable(1.0), 2.0, name: "scaled") }
    let!(:session) { started }

    before { saver.save(session, folder) }

    it "is left alone if nothing has changed" do
      expect { saver.save(session, folder, global_step: 2) }.not_to change { File.stat(scratch("model.yaml")).ino }
    end

    it "is copied to another folder, and not made again" do
      expect(TensorStreamRs::GraphFiles::YamlText).not_to receive(:write)

      saver.save(session, scratch("other"))

      expect(saved_records("other/model.yaml")).to eq(saved_records)
    end

    it "has a node that was added" do
      tf.constant(5, name: "late")

      saver.save(session, folder)

      expect(saved_names).to include("late")
    end

    it "has a node's new input" do
      late = tf.constant(5, name: "late").op
      saver.save(session, folder)
      scaled.set_input(1, late)

      saver.save(session, folder)

      record = saved_records.find { |saved| saved[:name] == "scaled" }
      expect(record[:inputs].last).to eq("late")
    end

    it "replaces a file that something else has changed" do
      scratch("model.yaml", "--- []")

      saver.save(session, folder)

      expect(saved_names).to include("scaled")
    end

    it "replaces a file that something else has removed" do
      File.delete(scratch("model.yaml"))

      saver.save(session, folder)

      expect(saved_names).to include("scaled")
    end
  end

  %i[yaml safetensors].product(%i[GradientDescent Adam RMSProp]) do |format, optimizer_name|
    context "when it is frozen from #{format} after training with #{optimizer_name}" do
      let!(:x) { tf.placeholder(:float32, shape: [nil, 2], name: "x") }
      let!(:step) { tf.variable(0, name: "step", trainable: false) }
      let!(:y) do
        w = tf.variable([[0.5], [-1.0]], name: "w")
        b = tf.variable([0.1], name: "b")
        tf.tanh(x.matmul(w) + b, name: "y")
      end
      let!(:loss) { tf.reduce_mean(tf.square(y - 1.0), name: "loss") }
      let!(:model_names) { tf.get_default_graph.node_keys.dup }
      # A gradient that is an output, and not part of training.
      let!(:saliency) { tf.identity(grad(y, x), name: "saliency") }

      before do
        optimizer = TensorStream::Train.const_get(:"#{optimizer_name}Optimizer").new(0.1)
        clipped = optimizer.compute_gradients(loss).map do |gradient, variable|
          [tf.clip_by_value(gradient, -1.0, 1.0), variable]
        end
        train = optimizer.apply_gradients(clipped, global_step: step)
        started.run(train, feed_dict: {x => [[1.0, 2.0]]})
        saver.save(tf.session, folder, format:)
      end

      def frozen_graph
        TensorStream::Freezer.new.convert(tf.session, folder, scratch("frozen.yaml"))
        TensorStream::YamlLoader.new(TensorStream::Graph.create_default).load_from_file(scratch("frozen.yaml"))
      end

      it "computes what the trained model did" do
        names = [y, loss, saliency, step.op].map(&:name)
        expected = evaluate([y, loss, saliency, step], feed_dict: {x => [[3.0, 1.0]]})
        graph = frozen_graph

        results = evaluate(names.map { |name| graph[name] }, feed_dict: {graph["x"] => [[3.0, 1.0]]})

        expect(results.flatten).to match(expected.flatten.map { |value| be_within(1e-6).of(value) })
      end

      it "has none of the optimizer's gradients and slots" do
        graph = frozen_graph
        sources = TensorStreamRs::Traversal.postorder([graph["saliency"]]) do |node|
          TensorStreamRs::Readers.sources(node)
        end

        expect(graph.node_keys - model_names - sources.keys.map(&:name)).to be_empty
      end
    end
  end
end
