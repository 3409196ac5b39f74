# frozen_string_literal: true

RSpec.describe "variables' names and scopes" do
  include Graphs

  let(:trainable) { TensorStream::GraphKeys::TRAINABLE_VARIABLES }

  def get(name, value = 1.0, **options) = tf.get_variable(name, shape: [], initializer: tf.constant_initializer(value), **options)

  def within(*scopes, **options, &block)
    (scopes.size == 1) ? tf.variable_scope(scopes.first, **options, &block) : tf.variable_scope(scopes.first, **options) { within(*scopes.drop(1), &block) }
  end

  def listed(scope) = tf.get_collection(trainable, scope:).map(&:name)

  describe "variable" do
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      it "makes a variable for each call, on the #{evaluator}" do
        variables = %w[w w w_1 w].each_with_index.map { |name, value| tf.name_scope("layer#{value}") { tf.variable(value, name:) } }
        expect(variables.map(&:name)).to eq(%w[w w_1 w_1_1 w_2])
        expect(started(evaluator).run(*variables)).to eq([0, 1, 2, 3])
      end
    end

    it "does not share under reuse, nor with a get_variable" do
      first = within("a") { get("w") }
      second = within("a", reuse: true) { tf.variable([2.0, 3.0], name: :w) }
      expect([first.name, second.name, started.run(first, second)]).to eq(["a/w", "a/w_1", [1.0, [2.0, 3.0]]])
    end

    it "starts its names again in each graph" do
      tf.variable(1.0, name: "w")
      tf.graph.as_default { expect(tf.variable(1.0, name: "w").name).to eq("w") }
      tf.reset_default_graph
      expect(tf.variable(1.0, name: "w").name).to eq("w")
    end
  end

  describe "get_variable" do
    it "is named for every variable scope, and no name scope" do
      names = [within("a", "b", :c) { get("w") }, within("a") { tf.name_scope("n") { get("w") } }, within("a", nil) { get("v") }].map(&:name)
      expect(names).to eq(%w[a/b/c/w a/w a/v])
    end

    it "numbers default scopes within their own scope" do
      names = %w[a b].flat_map { |outer| within(outer) { Array.new(2) { tf.variable_scope(nil, "dense") { get("w").name } } } }
      expect(names).to eq(%w[a/dense/w a/dense_1/w b/dense/w b/dense_1/w])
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
      expect([(shared * 2).shape.shape, shared.data_type]).to eq([[2, 3], :float64])
    end

    it "enters a scope again by its object or by its block's argument" do
      within("a", "b") do |scope|
        get("w")
        [scope, tf.get_variable_scope].each { |same| expect(tf.variable_scope(same, reuse: true) { get("w") }.name).to eq("a/b/w") }
      end
      expect(tf.trainable_variables.size).to eq(1)
    end

    it "takes the initializer of a scope around it" do
      w = within("a", "b", initializer: tf.constant_initializer(7.0)) { tf.get_variable("w", shape: [2]) }
      expect(started.run(w)).to eq([7.0, 7.0])
    end

    it "refuses a name that exists while reuse is off, so two layers are never tied" do
      get("w")
      expect { get("w") }.to raise_error(TensorStream::ValueError, /variable w already exists, and reuse is off/)
    end

    it "refuses the name of a variable that `variable` made" do
      tf.variable(1.0, name: "w")
      expect { get("w") }.to raise_error(TensorStream::ValueError, /already exists/)
    end

    it "refuses a new name while reuse is on, and makes nothing" do
      expect { within("a", "b", reuse: true) { get("typo") } }.to raise_error(TensorStream::ValueError, %r{no variable a/b/typo})
      expect(listed("a")).to be_empty
    end

    it "refuses a new name after reuse_variables" do
      within("a") do |scope|
        get("w")
        scope.reuse_variables
        expect { get("v") }.to raise_error(TensorStream::ValueError, %r{no variable a/v})
      end
    end

    it "shares what exists and makes the rest under AUTO_REUSE" do
      within("a", reuse: TensorStream::AUTO_REUSE) { %w[w w v].each { |name| get(name) } }
      expect(listed("a")).to eq(%w[a/w a/v])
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
        expect { tf.get_variable("w", shape: [2]) }.to raise_error(TensorStream::ValueError, /shape \[2\]/)
        expect { tf.get_variable("w", dtype: :int32) }.to raise_error(TensorStream::ValueError, /int32/)
      end
    end
  end

  describe "get_collection" do
    before do
      [%w[gen h], %w[generic], %w[disc gen]].each { |scopes| within(*scopes) { get("w") } }
      tf.name_scope("head") { tf.variable(1.0, name: "b") }
    end

    it "matches the start of a name, as TensorFlow does" do
      expect(["gen", "gen/", "disc/gen", ".*/h", /d.sc/, "h/", "("].map { |scope| listed(scope) })
        .to eq([%w[gen/h/w generic/w], %w[gen/h/w], %w[disc/gen/w], %w[gen/h/w], %w[disc/gen/w], [], []])
    end

    it "finds a variable by its name scope, and takes a scope in any form" do
      expect([listed("head"), listed(:disc), listed(within("gen") { tf.get_variable_scope }), tf.get_collection(trainable, "disc").map(&:name)])
        .to eq([%w[b], %w[disc/gen/w], %w[gen/h/w], %w[disc/gen/w]])
      expect([listed(nil).size, tf.get_collection("none", scope: "gen")]).to eq([4, []])
    end

    it "lists a reused variable once in every collection" do
      2.times { within("generic", reuse: true) { get("w", collections: ["mine", TensorStream::GraphKeys::GLOBAL_VARIABLES]) } }
      expect([trainable, TensorStream::GraphKeys::GLOBAL_VARIABLES, "mine"].map { |key| tf.get_collection(key).size }).to eq([4, 4, 1])
    end
  end

  describe "initialized_value" do
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      it "is what the variable starts with, on the #{evaluator}" do
        [nil, tf.random_uniform_initializer].each_with_index do |initializer, number|
          source = tf.get_variable("w#{number}", shape: [2, 3], initializer:)
          shared = tf.variable_scope(reuse: true) { tf.get_variable("w#{number}") }
          copies = [tf.variable(source.initialized_value), tf.get_variable("copy#{number}", initializer: shared.initialized_value)]
          first, *rest = started(evaluator).run(source, *copies)
          expect(rest).to eq([first, first])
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
      2.times { expect(started.run(source, copy).uniq.size).to eq(1) }
    end

    it "differs between variables that have one initializer" do
      initializer = tf.random_uniform_initializer
      variables = %w[a b].map { |name| tf.get_variable(name, shape: [4], initializer:) }
      expect(started.run(*variables).uniq.size).to eq(2)
    end

    it "keeps no control dependency under which it was first asked for" do
      w, count = get("w", 3.0), tf.variable(0)
      tf.control_dependencies([count.assign_add(1)]) { w.initialized_value }
      expect(started.run(w, count)).to eq([3.0, 0])
    end
  end
end
