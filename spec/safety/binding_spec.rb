# frozen_string_literal: true

require "bigdecimal"

# These make few objects and cross into the extension in every way, so that they can run under each GC_MODE.
RSpec.describe "the binding", :binding do
  include_context "with hazards"
  include_context "with files"

  let(:tensor) { TensorStreamRs::Tensor }
  let(:x) { ts.placeholder(:float64, name: "x") }

  it "converts numbers that live on the heap" do
    floats = [[1e300, -1e-300, 0.0], [Float::INFINITY, 2.5, -1e301]]
    expect(session.run(x, feed_dict: {x => floats})).to eq(floats)
    integers = [2**63 - 1, -2**63, 2**62, 7]
    expect(tensor.new(integers, dtype: :int64).to_a).to eq(integers)
  end

  it "converts numbers that need Ruby's help" do
    expect(session.run(x * 2.0, feed_dict: {"x" => [1r / 4, BigDecimal("1.5"), 2**70, 3].freeze})).to eq([0.5, 3.0, 2.0**71, 6.0])
  end

  it "converts strings" do
    text = ts.placeholder(:string)
    expect(session.run(text, feed_dict: {text => [["é", "b" * 100], ["\xFF".b, :c]]})).to eq([["é", "b" * 100], ["\xFF".b, "c"]])
  end

  it "survives an element that empties the Array being read" do
    values = Array.new(50, 1e300)
    values[1] = Class.new(Numeric) { define_method(:to_f) { values.clear.then { 1.0 } } }.new
    expect { session.run(x, feed_dict: {x => values}) }.to raise_error(TensorStream::ValueError, /expected an Array of 50/)
  end

  it "passes tensors in and out" do
    result = session.run(x + 1.0, feed_dict: {x => tensor.new([[1.0, 2.0], [3.0, 4.0]])}, as: :tensor)
    expect([result.shape, result[1].to_a, Marshal.load(Marshal.dump(result)).to_a]).to eq([[2, 2], [4.0, 5.0], [[2.0, 3.0], [4.0, 5.0]]])
  end

  it "writes and reads named tensors" do
    TensorStreamRs.save_tensors(scratch("t.safetensors"), {"a" => tensor.new([1, 2]), "b" => tensor.new([0.5])})
    expect(TensorStreamRs.load_tensors(scratch("t.safetensors")).transform_values(&:to_a)).to eq("a" => [1, 2], "b" => [0.5])
  end

  it "gives the results of a multi-output op" do
    expect(session.run(ts.top_k(x, 2), feed_dict: {x => [1e300, 3.0, 1e301]})).to eq([[1e301, 1e300], [2, 0]])
  end

  it "keeps variables" do
    total = ts.variable([1.0, 2.0])
    start
    session.run(total.assign_add([1.0, 1.0]))
    expect(total.read_value).to eq([2.0, 3.0])
  end

  it "raises the engine's errors" do
    expect { session.run(ts.reshape(x, [2], name: "pair"), feed_dict: {x => [1.0]}) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /pair/)
    expect { tensor.new([[1], [2, 3]]) }.to raise_error(TensorStream::ValueError, /at \[1\]/)
  end

  it "calls back to Ruby from a run" do
    expect { expect(session.run(ts.print(x, x * 2.0, message: "twice") + 1.0, feed_dict: {x => [1.0]})).to eq([2.0]) }.to output("twice [2.0]\n").to_stdout
  end

  it "survives compaction in the middle of a call", if: GC.respond_to?(:compact) do
    moving = Class.new(Numeric) { define_method(:to_f) { GC.compact.then { 1.0 } } }.new
    doubled = (x * 2.0).tap { |node| node.breakpoint! { GC.compact } }
    expect(session.run(doubled, x, feed_dict: {x => [[1e300], [moving], [2e300]]})).to eq([[[2e300], [2.0], [4e300]], [[1e300], [1.0], [2e300]]])
  end

  it "lets an exception or a throw pass from a callback" do
    doubled = x * 2.0
    action = -> { throw :out, 1 }
    doubled.breakpoint! { action.call }
    expect(catch(:out) { session.run(doubled, feed_dict: {x => 1.0}) }).to eq(1)
    action = -> { raise IOError }
    expect { session.run(doubled, feed_dict: {x => 1.0}) }.to raise_error(IOError)
    action = -> {}
    expect(session.run(doubled, feed_dict: {x => 1.0})).to eq(2.0)
  end

  it "raises the engine's panics as an error that can be rescued" do
    expect(TensorStreamRs::Errors.build(:Internal, "on purpose")).to be_a(TensorStreamRs::InternalError).and be_a(StandardError)
  end
end
