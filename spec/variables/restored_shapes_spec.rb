# frozen_string_literal: true

RSpec.describe "restoring a value of another shape" do
  include Graphs

  include_context "with files"

  let(:session) { tf.session }
  let(:three_rows) { [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]] }

  def saver = TensorStream::Train::Saver.new

  # Saves a checkpoint from another graph, whose "table" has this value.
  def save_elsewhere(value, format: :yaml)
    tf.graph.as_default do
      tf.variable(1.0, name: "first")
      tf.variable(value, name: "table")
      saver.save(started, folder, format:)
    end
  end

  def declare_table(*shape) = tf.get_variable("table", shape:, initializer: tf.zeros_initializer)

  %i[yaml safetensors].product(%i[ruby tensorflow]) do |format, numerics|
    context "from #{format}, under #{numerics} numerics", numerics: numerics do
      # the saved value, and the declared shape
      {
        "a vector of one element" => [[5.0], [3]],
        "a longer vector" => [[1.0, 2.0], [1]],
        "a scalar" => [5.0, [3]],
        "a vector, for a matrix" => [[1.0, 2.0], [3, 2]],
        "a matrix, for a vector" => [[[1.0, 2.0]], [2]],
        "other columns" => [[[1.0], [2.0]], [2, 2]],
        "a transposed matrix" => [[[1.0, 2.0]], [2, 1]],
        "more rows at rank 3" => [[[[1.0]], [[2.0]]], [1, 1, 1]]
      }.each do |description, (saved, declared)|
        it "refuses #{description}, and changes nothing" do
          save_elsewhere(saved, format:)
          first = tf.variable(7.0, name: "first")
          declare_table(*declared)

          expect { saver.restore(started, folder) }.to raise_value_error(/variable table from .*its shape is/)
          expect(first.read_value).to eq(7.0)
        end
      end

      it "gives an embedding table the checkpoint's rows" do
        save_elsewhere(three_rows, format:)
        words = declare_table(2, 2)

        saver.restore(session, folder)
        expect(words.shape.shape).to eq([3, 2])
        expect(session.run(tf.nn.embedding_lookup(words, c([2])))).to eq([[5.0, 6.0]])
      end
    end
  end

  it "refuses it in a partial restore too" do
    save_elsewhere([5.0])
    declare_table(3)

    expect { saver.restore(session, folder, strict: false) }.to raise_value_error(/its shape is \[3\]/)
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    it "shows the new rows to ops that are already built, on the #{evaluator}" do
      save_elsewhere(three_rows)
      doubled = declare_table(2, 2) * 2.0
      mean = tf.reduce_mean(doubled, 0)
      session = started(evaluator)
      session.run(mean)

      saver.restore(session, folder)
      expect(doubled.shape.shape).to eq([3, 2])
      expect(session.run(mean)).to eq([6.0, 8.0])
    end
  end

  it "refuses rows that a product cannot take, and keeps every shape and value" do
    save_elsewhere(three_rows)
    weights = declare_table(4, 2)
    output = tf.matmul(tf.ones([1, 4]), tf.identity(weights), name: "output")

    expect { saver.restore(started, folder) }
      .to raise_value_error(/table has shape \[4, 2\].*output: the inner lengths differ/)
    expect(weights.shape.shape).to eq([4, 2])
    expect(output.inputs.last.shape.shape).to eq([4, 2])
    expect(session.run(output)).to eq([[0.0, 0.0]])
  end

  {
    "its shape" => ->(words) { TensorStream.shape(words) },
    "its shape among others" => ->(words) { TensorStream.shape_n([words]) },
    "a range of its rows" => ->(words) { words[1..] },
    "each of its rows" => ->(words) { TensorStream.unstack(words) }
  }.each do |description, build|
    it "refuses other rows once an op has taken #{description}" do
      save_elsewhere(three_rows)
      build.call(declare_table(2, 2))

      expect { saver.restore(session, folder) }.to raise_value_error(/table has shape \[2, 2\].*does not suit/)
    end
  end

  it "refuses a single row that would be broadcast" do
    save_elsewhere([[5.0, 6.0]])
    tf.add(declare_table(3, 2), c(three_rows), name: "sum")

    expect { saver.restore(session, folder) }.to raise_value_error(/sum: it would broadcast/)
  end

  it "refuses rows for a bias that was broadcast" do
    save_elsewhere(three_rows)
    tf.add(tf.placeholder(:float32, shape: [nil, 2]), declare_table(1, 2), name: "sum")

    expect { saver.restore(session, folder) }.to raise_value_error(/sum: it would broadcast/)
  end

  it "saves and freezes a table with its new rows" do
    save_elsewhere(three_rows)
    tf.identity(declare_table(2, 2), name: "words")
    saver.restore(started, folder)
    saver.save(session, scratch("again"))

    TensorStream::Freezer.new.convert(session, scratch("again"), scratch("frozen.yaml"))
    frozen = TensorStream::YamlLoader.new(tf.graph).load_from_file(scratch("frozen.yaml"))
    expect(session.run(frozen["words"])).to eq(three_rows)
  end
end
