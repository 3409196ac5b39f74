# frozen_string_literal: true

RSpec.describe "variables' names and scopes" do
  include Graphs

  let(:trainable) { TensorStream::GraphKeys::TRAINABLE_VARIABLES }

  def get(name, value = 1.0, **options)
    tf.get_variable(name, shape: [], initializer: tf.constant_initializer(value), **options)
  end

  # Nests variable scopes. The options are the outermost one's.
  def within(outermost, *inner, **options, &block)
    return tf.variable_scope(outermost, **options, &block) if inner.empty?

    tf.variable_scope(outermost, **options) { within(*inner, &block) }
  end

  def trainable_names(scope) = tf.get_collection(trainable, scope:).map(&:name)

  describe "variable" do
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      it "makes a variable for each call, on the #{evaluator}" do
        variables = %w[w w w_1 w].map.with_index do |name, number|
          tf.name_scope("layer#{number}") { tf.variable(number, name:) }
        end

        expect(variables.map(&:name)).to eq(%w[w w_1 w_1_1 w_2])
        expect(started(evaluator).run(*variables)).to eq([0, 1, 2, 3])
      end
    end

    it "does not share under reuse, nor with a get_variable" do
      first = within("a") { get("w") }
      second = within("a", reuse: true) { tf.variable([2.0, 3.0], name: :w) }

      expect(first.name).to eq("a/w")
      expect(second.name).to eq("a/w_1")
      expect(started.run(first, second)).to eq([1.0, [2.0, 3.0]])
    end

    it "starts its names again in each graph" do
      tf.variable(1.0, name: "w")
      tf.graph.as_default { expect(tf.variable(1.0, name: "w").name).to eq("w") }
      tf.reset_default_graph

      expect(tf.variable(1.0, name: "w").name).to eq("w")
    end
  end

  describe "get_variable" do
    it "is named for every variable scope" do
      expect(within("a", "b", :c) { get("w") }.name).to eq("a/b/c/w")
    end

    it "is named for no name scope, and no scope without a name" do
      expect(within("a") { tf.name_scope("n") { get("w") } }.name).to eq("a/w")
      expect(within("a", nil) { get("v") }.name).to eq("a/v")
    end

    it "numbers default scopes within their own scope" do
      two_layers = -> { Array.new(2) { tf.variable_scope(nil, "dense") { get("w").name } } }

      expect(within("a") { two_layers.call }).to eq(%w[a/dense/w a/dense_1/w])
      expect(within("b") { two_layers.call }).to eq(%w[b/dense/w b/dense_1/w])
    end

    it "leaves a scope whose block raises" do
      expect { within("a", "b") { raise "stop" } }.to raise_error("stop")
      expect(within("c") { get("w") }.name).to eq("c/w")
    end

    it "shares under the reuse of any scope around it, and keeps the first initial value" do
      first = within("a", "b") { get("w", 1.0) }
      second = within("a", "b", reuse: true) { get("w", 2.0) }
      session = started
      session.run(second.assign_add(10.0))

      expect(session.run(first, second)).to eq([11.0, 11.0])
    end

    it "takes the shape and type of what it shares" do
      tf.get_variable("w", shape: [2, 3], dtype: :float64)
      shared = tf.variable_scope(reuse: true) { tf.get_variable("w") }

      expect((shared * 2).shape.shape).to eq([2, 3])
      expect(shared.data_type).to eq(:float64)
    end

    it "enters a scope again by its object or by its block's argument" do
      within("a", "b") do |scope|
        get("w")

        expect(tf.variable_scope(scope, reuse: true) { get("w") }.name).to eq("a/b/w")
        expect(tf.variable_scope(tf.get_variable_scope, reuse: true) { get("w") }.name).to eq("a/b/w")
      end

      expect(tf.trainable_variables.size).to eq(1)
    end

    it "takes the initializer of a scope around it" do
      w = within("a", "b", initializer: tf.constant_initializer(7.0)) { tf.get_variable("w", shape: [2]) }

      expect(started.run(w)).to eq([7.0, 7.0])
    end

    it "refuses a name that exists while reuse is off, so two layers are never tied" do
      get("w")

      expect { get("w") }.to raise_value_error(/variable w already exists, and reuse is off/)
    end

    it "refuses the name of a variable that `variable` made" do
      tf.variable(1.0, name: "w")

      expect { get("w") }.to raise_value_error(/already exists/)
    end

    it "refuses a new name while reuse is on, and makes nothing" do
      expect { within("a", "b", reuse: true) { get("typo") } }.to raise_value_error(%r{no variable a/b/typo})
      expect(trainable_names("a")).to be_empty
    end

    it "refuses a new name after reuse_variables" do
      within("a") do |scope|
        get("w")
        scope.reuse_variables

        expect { get("v") }.to raise_value_error(%r{no variable a/v})
      end
    end

    it "shares what exists and makes the rest under AUTO_REUSE" do
      within("a", reuse: TensorStream::AUTO_REUSE) { %w[w w v].each { |name| get(name) } }

      expect(trainable_names("a")).to eq(%w[a/w a/v])
    end

    it "leaves an optimizer free to make its slots while reuse is on" do
      w = within("a") { get("w") }
      step = within("a", reuse: true) { TensorStream::Train::AdamOptimizer.new(0.5).minimize(w * w) }
      session = started

      session.run(step)

      expect(session.run(w)).to be_within(1e-6).of(0.5)
    end

    it "refuses to share as another shape or type" do
      get("w")
      tf.variable_scope(reuse: true) do
        expect { tf.get_variable("w", shape: [2]) }.to raise_value_error(/shape \[2\]/)
        expect { tf.get_variable("w", dtype: :int32) }.to raise_value_error(/int32/)
      end
    end
  end

  describe "get_collection" do
    before do
      within("gen", "h") { get("w") }
      within("generic") { get("w") }
      within("disc", "gen") { get("w") }
      tf.name_scope("head") { tf.variable(1.0, name: "b") }
    end

    it "matches the start of a name, as TensorFlow does" do
      expect(trainable_names("gen")).to eq(%w[gen/h/w generic/w])
      expect(trainable_names("gen/")).to eq(%w[gen/h/w])
      expect(trainable_names("disc/gen")).to eq(%w[disc/gen/w])
      expect(trainable_names("h/")).to eq([])
    end

    it "takes a pattern, and finds nothing for a broken one" do
      expect(trainable_names(".*/h")).to eq(%w[gen/h/w])
      expect(trainable_names(/d.sc/)).to eq(%w[disc/gen/w])
      expect(trainable_names("(")).to eq([])
    end

    it "finds a variable by its name scope" do
      expect(trainable_names("head")).to eq(%w[b])
    end

    it "takes a scope as a Symbol, as an object, or by position" do
      expect(trainable_names(:disc)).to eq(%w[disc/gen/w])
      expect(trainable_names(within("gen") { tf.get_variable_scope })).to eq(%w[gen/h/w])
      expect(tf.get_collection(trainable, "disc").map(&:name)).to eq(%w[disc/gen/w])
    end

    it "lists everything for no scope" do
      expect(trainable_names(nil).size).to eq(4)
    end

    it "lists nothing for an unknown collection" do
      expect(tf.get_collection("none", scope: "gen")).to eq([])
    end

    it "lists a reused variable once in every collection" do
      global = TensorStream::GraphKeys::GLOBAL_VARIABLES
      2.times { within("generic", reuse: true) { get("w", collections: ["mine", global]) } }

      expect(tf.get_collection(trainable).size).to eq(4)
      expect(tf.get_collection(global).size).to eq(4)
      expect(tf.get_collection("mine").size).to eq(1)
    end
  end

  describe "initialized_value" do
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      %i[default given].each do |kind|
        it "is what the variable starts with, for a #{kind} initializer, on the #{evaluator}" do
          initializer = tf.random_uniform_initializer if kind == :given
          source = tf.get_variable("w", shape: [2, 3], initializer:)
          shared = tf.variable_scope(reuse: true) { tf.get_variable("w") }
          copy = tf.variable(source.initialized_value)
          copy_of_shared = tf.get_variable("copy", initializer: shared.initialized_value)
          session = started(evaluator)

          expect(session.run(copy)).to eq(session.run(source))
          expect(session.run(copy_of_shared)).to eq(session.run(source))
        end
      end
    end

    it "is the present value, for a copy that is initialized later" do
      source = tf.get_variable("w", shape: [2])
      copy = tf.variable(source.initialized_value)
      source.load([1.5, 2.5])
      session = tf.session
      session.run(copy.initializer)

      expect(session.run(copy)).to eq([1.5, 2.5])
    end

    it "follows each new start" do
      source = tf.get_variable("w", shape: [4])
      copy = tf.variable(source.initialized_value)

      2.times do
        session = started

        expect(session.run(copy)).to eq(session.run(source))
      end
    end

    it "differs between variables that have one initializer" do
      initializer = tf.random_uniform_initializer
      first = tf.get_variable("a", shape: [4], initializer:)
      second = tf.get_variable("b", shape: [4], initializer:)
      session = started

      expect(session.run(second)).not_to eq(session.run(first))
    end

    it "keeps no control dependency under which it was first asked for" do
      w = get("w", 3.0)
      count = tf.variable(0)
      tf.control_dependencies([count.assign_add(1)]) { w.initialized_value }
      session = started

      expect(session.run(w)).to eq(3.0)
      expect(session.run(count)).to eq(0)
    end
  end
end
