# frozen_string_literal: true

RSpec.describe "learning_rate=" do
  include Graphs

  include_context "with files"

  let!(:w) { tf.variable(1.0, name: "w") }
  let(:optimizer) { TensorStream::Train::GradientDescentOptimizer.new(0.1) }
  # The gradient is 1, so a step of descent takes the rate itself away.
  let(:step) { optimizer.minimize(w * 1.0, name: "step") }

  # How far one run of `step` moves the weight down.
  def distance(session, step, **options)
    before = session.run(w)
    session.run(step, **options)
    before - session.run(w)
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on the #{evaluator}" do
      it "changes a step that is already built" do
        square_step = optimizer.minimize(w * w)
        optimizer.learning_rate = 0.25
        session = started(evaluator)

        session.run(square_step)

        expect(session.run(w)).to eq(0.5)
      end

      kinds = {GradientDescent: [], Momentum: [0.9], Adagrad: [], Adadelta: [], RMSProp: [], Adam: []}
      kinds[:AdamW] = [] if evaluator == :rust_evaluator
      kinds.each do |kind, settings|
        it "steers #{kind} as a fed rate does" do
          optimizer_class = TensorStream::Train.const_get(:"#{kind}Optimizer")
          fed_rate = tf.placeholder(:float32, shape: [])
          twin = tf.variable(1.0)
          fed_step = optimizer_class.new(fed_rate, *settings).minimize(twin * twin, var_list: [twin])
          adjusted = optimizer_class.new(0.1, *settings)
          adjusted_step = adjusted.minimize(w * w, var_list: [w])
          session = started(evaluator)

          [0.1, 0.3, 0.02].each_with_index do |rate, steps_taken|
            adjusted.learning_rate = rate if steps_taken.positive?
            session.run(adjusted_step)
            session.run(fed_step, feed_dict: {fed_rate => rate})

            expect(session.run(w)).to eq(session.run(twin))
          end
        end
      end

      it "goes from a number to a tensor and back" do
        step
        session = started(evaluator)
        fed_rate = tf.placeholder(:float32, shape: [])

        optimizer.learning_rate = 0.5

        expect(distance(session, step)).to eq(0.5)
        optimizer.learning_rate = fed_rate

        expect(distance(session, step, feed_dict: {fed_rate => 0.25})).to eq(0.25)
        optimizer.learning_rate = -> { 2 }

        expect(distance(session, step)).to eq(2.0)
      end

      it "leaves alone a tensor that was given as the rate" do
        given = c(0.125)
        optimizer.learning_rate = given
        step
        optimizer.learning_rate = 0.5
        session = started(evaluator)

        expect(distance(session, step)).to eq(0.5)
        expect(session.run(given)).to eq(0.125)
      end

      it "gives a fraction to a step that was built with an Integer" do
        optimizer.learning_rate = 1
        step
        optimizer.learning_rate = 0.5

        expect(distance(started(evaluator), step)).to eq(0.5)
      end
    end
  end

  it "changes every step of its optimizer, and none of another's or a copy's" do
    second_step = optimizer.minimize(w * 1.0)
    copy = optimizer.dup
    copy_step = copy.minimize(w * 1.0)
    step
    optimizer.learning_rate = 0.5
    copy.learning_rate = 0.25
    session = started

    expect(distance(session, step)).to eq(0.5)
    expect(distance(session, second_step)).to eq(0.5)
    expect(distance(session, copy_step)).to eq(0.25)
  end

  it "changes a step inside a loop" do
    body = ->(i) { tf.control_dependencies([optimizer.minimize(w * 1.0)]) { i + 1 } }
    count = tf.while_loop(->(i) { i < 2 }, body, [0])
    optimizer.learning_rate = 0.25

    expect(distance(started, count)).to eq(0.5)
  end

  it "keeps every digit for a float64 model", numerics: :tensorflow do
    wide = tf.variable(0.0, dtype: :float64)
    wide_step = optimizer.minimize(wide * 1.0, var_list: [wide])
    optimizer.learning_rate = 0.3
    session = started

    session.run(wide_step)

    expect(session.run(wide)).to eq(-0.3)
  end

  it "keeps the graph's plans from the second call on" do
    step
    session = started
    optimizer.learning_rate = 0.5
    session.run(step)

    expect { optimizer.learning_rate = 0.25 }.not_to change { tf.get_default_graph.revision }
    expect(distance(session, step)).to eq(0.25)
  end

  it "adds no node" do
    step

    expect { optimizer.learning_rate = 0.5 }.not_to change { tf.get_default_graph.node_keys.dup }
  end

  it "adds no variable to a checkpoint" do
    step
    optimizer.learning_rate = 0.5
    TensorStream::Train::Saver.new.save(started, folder)

    expect(YAML.safe_load_file(scratch("model-.ckpt"))["variables"].keys).to eq(["w"])
  end

  it "reaches the graph file of the next save" do
    step
    saver = TensorStream::Train::Saver.new
    session = started
    [0.5, 0.25].each do |rate|
      optimizer.learning_rate = rate
      saver.save(session, folder)
    end

    graph = TensorStream::YamlLoader.new(TensorStream::Graph.create_default).load_from_file(scratch("model.yaml"))
    started.run(graph[step.name])

    expect(session.run(tf.trainable_variables)).to eq([0.75])
  end

  it "refuses what is no rate, and keeps the old one" do
    step

    expect { optimizer.learning_rate = "0.5" }.to raise_value_error(/must be a number or a tensor/)
    expect(optimizer.learning_rate).to eq(0.1)
  end

  it "refuses a tensor of another graph than its steps'" do
    step
    TensorStream::Graph.create_default

    expect { optimizer.learning_rate = c(0.5) }.to raise_value_error(/another graph/)
  end

  it "forgets the steps of a graph that was reset" do
    old_rate = step.graph["step/learning_rate"]
    tf.reset_default_graph

    expect { optimizer.learning_rate = 0.5 }.not_to change { old_rate.const_value }
  end
end
