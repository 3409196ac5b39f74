# frozen_string_literal: true

RSpec.describe "graphs as YAML" do
  include Graphs

  include_context "with files"

  def dump = TensorStream::Yaml.new.get_string(tf.get_default_graph)

  # Loads the text into a new default graph.
  def reload(text = dump)
    TensorStream::Graph.create_default
    TensorStream::YamlLoader.new.load_from_string(text)
  end

  describe "a node" do
    let(:matrix) { tf.constant([[1, 9], [7, 2]]) }
    let(:two) { tf.constant(1) + 1 }

    it "keeps an input that is left out" do
      tf.argmax(matrix, name: "largest")
      tf.transpose(matrix)
      graph = reload

      expect(evaluate(graph["largest"])).to eq([1, 0])
      expect(evaluate(graph["transpose"])).to eq([[1, 7], [9, 2]])
    end

    it "keeps a tensor in an option" do
      tf.slice(matrix, [0, 1], tf.stack([two, 1]), name: "column")

      expect(evaluate(reload["column"])).to eq([[9], [2]])
    end

    it "keeps tensors inside a constant" do
      tf.identity(tf.constant([two, two]), name: "pair")

      expect(evaluate(reload["pair"])).to eq([2, 2])
    end

    it "keeps false" do
      tf.identity(false, name: "no")

      expect(evaluate(reload["no"])).to be(false)
    end

    it "keeps Hash and Array options" do
      options = {table: {"a" => [1, nil], :b => {c: :d}}, list: [[0, 1], [2.5]]}
      tf._op(:identity, 1, **options, name: "tagged")

      expect(reload["tagged"].options).to include(options)
    end

    it "keeps a group of variables and of nested Arrays" do
      w = tf.variable(1.0, name: "w")
      tf.group([[w.initializer], [[w]]], name: "start")
      graph = reload

      evaluate(graph["start"])

      expect(evaluate(graph["variable_v2"])).to eq(1.0)
    end
  end

  describe "variables" do
    before do
      ones = tf.get_variable("ones", shape: [2, 1], dtype: :int64, initializer: tf.ones_initializer)
      fives = tf.get_variable("fives", shape: [3], dtype: :int64, initializer: tf.constant_initializer(5))
      tf.identity(ones + fives, name: "sum")
      tf.global_variables_initializer
    end

    it "keep their shapes, whether or not the file has their initializers" do
      tf.get_variable("late", shape: [4, 5])

      variables = reload.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)

      expect(variables.map { |variable| variable.shape.shape }).to eq([[2, 1], [3], [4, 5]])
    end

    it "give static shapes to what reads them" do
      expect(reload["sum"].shape.shape).to eq([2, 3])
    end

    it "keep their initializers" do
      graph = reload
      session = started

      expect(session.run(graph["variable_v2"])).to eql([[1], [1]])
      expect(session.run(graph["variable_v2_1"])).to eql([5, 5, 5])
    end

    it "stay out of training if they were not trainable" do
      tf.variable(1.0, name: "fixed", trainable: false)
      reload

      expect(tf.trainable_variables.map(&:name)).to eq(%w[ones fives])
    end
  end

  describe "a file" do
    # A group has no value, so its type does not matter.
    def records(text)
      YAML.unsafe_load(text).map { |record| (record[:op] == "flow_group") ? record.except(:data_type) : record }
    end

    it "is written again as it was read" do
      x = tf.placeholder(:float32, shape: [nil, 2])
      loss = tf.reduce_sum(tf.matmul(x, tf.get_variable("w", shape: [2, 2])))
      TensorStream::Train::AdamOptimizer.new.minimize(loss)
      tf.global_variables_initializer
      original = dump

      reload(original)

      expect(records(dump)).to eq(records(original))
    end

    it "is wired to its own nodes when their names are taken" do
      tf.multiply(2, 3)
      text = dump
      TensorStream::Graph.create_default
      tf.constant(100)

      graph = TensorStream::YamlLoader.new.load_from_string(text)

      expect(evaluate(graph["mul"])).to eq(6)
    end

    {
      "is not a list of nodes" => "- 3",
      "is not YAML" => "{",
      "asks for a Ruby object" => "--- !ruby/object:Object {}"
    }.each do |fault, text|
      it "is refused if it #{fault}" do
        expect { reload(text) }.to raise_error(TensorStreamRs::FormatError)
      end
    end

    it "adds nothing if one of its nodes is missing" do
      tf.negate(1)
      text = dump.sub("- Const", "- Gone")

      expect { reload(text) }.to raise_error(TensorStream::KeyError, /Gone/)
      expect(tf.get_default_graph.nodes).to be_empty
    end
  end

  describe "a frozen model" do
    # Initializes the default graph, saves it, freezes it, and loads the result.
    def frozen_copy
      path = scratch("frozen.yaml")
      TensorStream::Train::Saver.new.save(started, folder)
      TensorStream::Freezer.new.convert(tf.session, folder, path)
      reload(File.read(path))
    end

    it "keeps all the axes of an empty variable" do
      tf.identity(tf.variable(TensorStreamRs::Tensor.new(shape: [0, 3])), name: "rows")

      expect(evaluate(frozen_copy["rows"], as: :tensor).shape).to eq([0, 3])
    end

    it "keeps a loop whole" do
      rate = tf.get_variable("rate", shape: [], initializer: tf.constant_initializer(3))
      _, power = tf.while_loop(->(count, _) { count < 4 }, ->(count, value) { [count + 1, value * rate] }, [0, 1.0])
      tf.identity(power, name: "power")

      expect(evaluate(frozen_copy["power"])).to eq(81.0)
    end

    context "with inputs that are left out, and an initializer that has none" do
      before do
        w = tf.get_variable("w", shape: [2, 3], initializer: tf.constant_initializer(2))
        tf.reduce_sum(tf.transpose(w) * tf.placeholder(:float32, name: "x"), 1, name: "y")
      end

      it "has no variables or assignments" do
        expect(frozen_copy.nodes.values.map(&:operation)).not_to include(:variable_v2, :assign)
      end

      it "computes what the model did" do
        expect(evaluate(frozen_copy["y"], feed_dict: {"x" => 10.0})).to eq([40.0, 40.0, 40.0])
      end
    end
  end
end
