# frozen_string_literal: true

require "json"

RSpec.describe "looking into a run", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  let(:x) { tf.placeholder(:float32) }
  let(:w) { tf.variable(tf.ones([30, 20])) }
  let!(:y) { instance_eval("tf.tanh(tf.matmul(x, w) * 2.0 + 1.0)", "model.rb", 7) } # standard:disable Style/EvalWithLocation
  let(:feed_dict) { {x => [[1.0] * 30] * 50} }
  let!(:session) { started }

  describe "explain" do
    it "lists the kernels with their shapes, memory and source" do
      plan = TensorStreamRs.explain(y, feed_dict:)
      expect(plan.steps).to include(have_attributes(kernel: /mat_mul/, inputs: /float32.*50, 30/, outputs: /50, 20/, bytes: 4000, source: "model.rb:7"))
      expect(plan.steps.last).to have_attributes(kernel: /\+tanh/, node: be(y))
      expect(plan).to have_attributes(variable_bytes: 2400, peak_bytes: be_between(4000, 16_000))
      expect(plan.to_s).to include("mat_mul", "model.rb:7", "#{plan.steps.size} kernels", "2.4 kB of variables")
    end

    it "runs nothing" do
      expect { TensorStreamRs.explain({step: w.assign(w * 2.0), noise: tf.print(y, y)}, feed_dict:) }.not_to output.to_stdout
      expect(w.read_value.flatten.uniq).to eq([1.0])
    end

    it "shows a pass being switched off, and folding" do
      expect(with_settings(disabled_passes: [:fuse]) { TensorStreamRs.explain(y, feed_dict:) }.steps.last.kernel).to eq("tanh")
      expect([c(1) + 1, []].map { |fetch| TensorStreamRs.explain(fetch).steps }).to all(be_empty)
    end

    it "says when a kernel is in a branch" do
      expect(TensorStreamRs.explain(tf.cond(x[0][0] > 0.0, y, -x), feed_dict:).steps.find { |step| step.kernel.include?("mat_mul") }.note).not_to be_empty
    end

    it "says that shapes are unknown without a feed" do
      expect(TensorStreamRs.explain(y).steps).to include(have_attributes(kernel: "mat_mul", note: /at run time/))
    end

    it "gives the reason that an op waits for the run" do
      sizes = tf.placeholder(:int32)
      note = ->(fetch, feeds) { TensorStreamRs.explain(fetch, feed_dict: feeds).steps.last.note }
      expect(note.call(tf.reshape(x, sizes), {x => [1.0, 2.0], sizes => [2, 1]})).to eq("shapes found at run time: input 1 depends on data")
      expect(note.call(tf.matmul(x, w), {x => [[1.0, 2.0]]})).to match(/may fail: .*2 != 30/)
    end

    it "keeps a scalar loop in registers, branches included" do
      collatz = ->(n, steps) { [tf.cond(tf.equal(n % 2, 0), tf.floor_div(n, 2), n * 3 + 1), steps + 1] }
      _, steps = tf.while_loop(->(n, _) { n > 1 }, collatz, [27, 0])
      expect(TensorStreamRs.explain(steps).steps).to include(have_attributes(kernel: "while_loop", note: "in registers"))
      expect(session.run(steps)).to eq(111)
    end
  end

  describe "profile" do
    it "counts and times each kernel of the block's runs" do
      profile = TensorStreamRs.profile { 3.times { session.run(y, feed_dict:) } }
      session.run(y, feed_dict:)
      expect(profile.rows).to include(have_attributes(calls: 3, seconds: be_positive, step: have_attributes(kernel: /mat_mul/)))
      expect(profile.rows.map(&:seconds)).to eq(profile.rows.map(&:seconds).sort.reverse)
      expect(profile.to_s).to include("share", "mat_mul", "model.rb:7")
    end

    it "writes a trace with one event for each call, in order" do
      profile = TensorStreamRs.profile(trace: scratch("trace.json")) { 2.times { session.run(y, feed_dict:) } }
      events = JSON.parse(File.read(scratch("trace.json"))).fetch("traceEvents")
      expect(events.size).to eq(profile.rows.sum(&:calls))
      expect(events).to all(include("ph" => "X", "ts" => be >= 0, "dur" => be >= 0)).and include(include("args" => include("source" => "model.rb:7")))
      expect(events.map { |event| event["ts"] }.each_cons(2)).to all(satisfy { |earlier, later| earlier <= later })
    end

    it "ignores other threads, and needs a block" do
      expect(TensorStreamRs.profile { Thread.new { session.run(y, feed_dict:) }.join }.rows).to be_empty
      expect { TensorStreamRs.profile }.to raise_error(TensorStream::ValueError)
    end
  end
end
