# frozen_string_literal: true

require "json"

RSpec.describe "looking into a run", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  let(:x) { tf.placeholder(:float32) }
  let(:w) { tf.variable(tf.ones([30, 20])) }
  let!(:y) { tf.tanh(tf.matmul(x, w) * 2.0 + 1.0) }
  let(:line_of_y) { "inspection_spec.rb:#{__LINE__ - 1}" }
  let(:feed_dict) { {x => [[1.0] * 30] * 50} }
  let!(:session) { started }

  describe "explain" do
    let(:plan) { explain(y, feed_dict:) }

    def explain(...) = TensorStreamRs.explain(...)

    def product_step(plan) = plan.steps.find { |step| step.kernel.include?("mat_mul") }

    it "lists the kernels with their shapes, memory and source" do
      expect(product_step(plan))
        .to have_attributes(inputs: /float32.*50, 30/, outputs: /50, 20/, bytes: 4000, source: end_with(line_of_y))
    end

    it "shows fused ops as one kernel" do
      expect(plan.steps.last).to have_attributes(kernel: /\+tanh/, node: be(y))
    end

    it "totals the memory" do
      expect(plan).to have_attributes(variable_bytes: 2400, peak_bytes: be_between(4000, 16_000))
    end

    it "prints as a table" do
      expect(plan.to_s).to include("mat_mul", line_of_y, "#{plan.steps.size} kernels", "2.4 kB of variables")
    end

    it "runs nothing" do
      fetches = {step: w.assign(w * 2.0), noise: tf.print(y, y)}

      expect { explain(fetches, feed_dict:) }.not_to output.to_stdout
      expect(w.read_value.flatten.uniq).to eq([1.0])
    end

    it "shows a pass being switched off" do
      unfused = with_settings(disabled_passes: [:fuse]) { explain(y, feed_dict:) }

      expect(unfused.steps.last.kernel).to eq("tanh")
    end

    it "has no kernels for a folded expression, or for no fetches" do
      expect(explain(c(1) + 1).steps).to be_empty
      expect(explain([]).steps).to be_empty
    end

    it "says when a kernel is in a branch" do
      choice = tf.cond(x[0][0] > 0.0, y, -x)

      expect(product_step(explain(choice, feed_dict:)).note).not_to be_empty
    end

    it "says that shapes are unknown without a feed" do
      expect(product_step(explain(y))).to have_attributes(kernel: "mat_mul", note: /at run time/)
    end

    it "says that an op waits for a shape that depends on data" do
      sizes = tf.placeholder(:int32)
      plan = explain(tf.reshape(x, sizes), feed_dict: {x => [1.0, 2.0], sizes => [2, 1]})

      expect(plan.steps.last.note).to eq("shapes found at run time: input 1 depends on data")
    end

    it "says why an op may fail" do
      plan = explain(tf.matmul(x, w), feed_dict: {x => [[1.0, 2.0]]})

      expect(plan.steps.last.note).to match(/may fail: .*2 != 30/)
    end

    it "keeps a scalar loop in registers, branches included" do
      collatz = ->(n, steps) { [tf.cond(tf.equal(n % 2, 0), tf.floor_div(n, 2), n * 3 + 1), steps + 1] }
      _, steps = tf.while_loop(->(n, _) { n > 1 }, collatz, [27, 0])

      expect(explain(steps).steps).to include(have_attributes(kernel: "while_loop", note: "in registers"))
      expect(session.run(steps)).to eq(111)
    end
  end

  describe "profile" do
    let(:profile) { TensorStreamRs.profile { 3.times { session.run(y, feed_dict:) } } }

    it "counts and times each kernel of the block's runs, and of no later run" do
      profile
      session.run(y, feed_dict:)

      product = profile.rows.find { |row| row.step.kernel.include?("mat_mul") }
      expect(product).to have_attributes(calls: 3, seconds: be_positive)
    end

    it "tells that a small kernel is not shared between threads" do
      expect(profile.rows).to all(have_attributes(shared_seconds: 0.0, fewest_tasks: nil))
    end

    it "tells into how many tasks a large kernel is cut" do
      large = tf.placeholder(:float32)
      feed_dict = {large => TensorStreamRs::Tensor.new(shape: [1_000_000])}
      result = tf.tanh(large)
      rows = with_settings(threads: 3) { TensorStreamRs.profile { session.run(result, feed_dict:, as: :tensor) }.rows }

      expect(rows.first).to have_attributes(fewest_tasks: be >= 3, shared_seconds: be_positive)
      expect(rows.first.shared_seconds).to be <= rows.first.seconds
    end

    it "lists the slowest kernel first" do
      seconds = profile.rows.map(&:seconds)

      expect(seconds.size).to be > 1
      expect(seconds).to eq(seconds.sort.reverse)
    end

    it "prints as a table" do
      expect(profile.to_s).to include("share", "mat_mul", line_of_y)
    end

    it "writes a trace with one event for each call, in order" do
      path = scratch("trace.json")
      profile = TensorStreamRs.profile(trace: path) { 2.times { session.run(y, feed_dict:) } }
      events = JSON.parse(File.read(path)).fetch("traceEvents")
      starts = events.map { |event| event["ts"] }

      expect(events.size).to eq(profile.rows.sum(&:calls))
      expect(events).to all(include("ph" => "X", "ts" => be >= 0, "dur" => be >= 0))
      expect(events.map { |event| event.dig("args", "source") }).to include(end_with(line_of_y))
      expect(starts).to eq(starts.sort)
    end

    it "ignores other threads" do
      profile = TensorStreamRs.profile { Thread.new { session.run(y, feed_dict:) }.join }

      expect(profile.rows).to be_empty
    end

    it "needs a block" do
      expect { TensorStreamRs.profile }.to raise_error(TensorStream::ValueError)
    end
  end
end
