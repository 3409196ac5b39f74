# frozen_string_literal: true

require "bigdecimal"

# These make few objects and cross into the extension in every way, so that they can run under each GC_MODE.
RSpec.describe "the binding", :binding do
  include Graphs

  include_context "with hazards"
  include_context "with files"

  let(:x) { tf.placeholder(:float64, name: "x") }

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  # A number worth 1.0, which calls the block while the extension converts it.
  def number_that_calls(&block)
    number_class = Class.new(Numeric) do
      define_method(:to_f) do
        block.call
        1.0
      end
    end
    number_class.new
  end

  it "converts Floats that live on the heap" do
    floats = [[1e300, -1e-300, 0.0], [Float::INFINITY, 2.5, -1e301]]

    expect(session.run(x, feed_dict: {x => floats})).to eq(floats)
  end

  it "converts Integers that live on the heap" do
    integers = [2**63 - 1, -2**63, 2**62, 7]

    expect(tensor(integers, dtype: :int64).to_a).to eq(integers)
  end

  it "converts numbers that need Ruby's help" do
    numbers = [1r / 4, BigDecimal("1.5"), 2**70, 3].freeze

    expect(session.run(x * 2.0, feed_dict: {"x" => numbers})).to eq([0.5, 3.0, 2.0**71, 6.0])
  end

  it "converts strings" do
    text = tf.placeholder(:string)
    result = session.run(text, feed_dict: {text => [["é", "b" * 100], ["\xFF".b, :c]]})

    expect(result).to eq([["é", "b" * 100], ["\xFF".b, "c"]])
  end

  it "survives an element that empties the Array being read" do
    values = Array.new(50, 1e300)
    values[1] = number_that_calls { values.clear }

    expect { session.run(x, feed_dict: {x => values}) }.to raise_value_error(/expected an Array of 50/)
  end

  it "passes tensors in and out" do
    result = session.run(x + 1.0, feed_dict: {x => tensor([[1.0, 2.0], [3.0, 4.0]])}, as: :tensor)

    expect(result.shape).to eq([2, 2])
    expect(result[1].to_a).to eq([4.0, 5.0])
    expect(Marshal.load(Marshal.dump(result)).to_a).to eq([[2.0, 3.0], [4.0, 5.0]])
  end

  it "writes and reads named tensors" do
    path = scratch("t.safetensors")
    TensorStreamRs.save_tensors(path, {"a" => tensor([1, 2]), "b" => tensor([0.5])})

    expect(TensorStreamRs.load_tensors(path).transform_values(&:to_a)).to eq("a" => [1, 2], "b" => [0.5])
  end

  it "gives the results of a multi-output op" do
    values, indices = session.run(tf.top_k(x, 2), feed_dict: {x => [1e300, 3.0, 1e301]})

    expect(values).to eq([1e301, 1e300])
    expect(indices).to eq([2, 0])
  end

  it "keeps variables" do
    total = tf.variable([1.0, 2.0])
    initialize_variables
    session.run(total.assign_add([1.0, 1.0]))

    expect(total.read_value).to eq([2.0, 3.0])
  end

  it "raises the error of a run" do
    pair = tf.reshape(x, [2], name: "pair")

    expect { session.run(pair, feed_dict: {x => [1.0]}) }.to raise_execution_error(/pair/)
  end

  it "raises the error of a conversion" do
    expect { tensor([[1], [2, 3]]) }.to raise_value_error(/at \[1\]/)
  end

  it "calls back to Ruby from a run" do
    printing = tf.print(x, x * 2.0, message: "twice") + 1.0
    result = nil

    expect { result = session.run(printing, feed_dict: {x => [1.0]}) }.to output("twice [2.0]\n").to_stdout
    expect(result).to eq([2.0])
  end

  it "survives compaction in the middle of a call", if: GC.respond_to?(:compact) do
    doubled = x * 2.0
    doubled.breakpoint! { GC.compact }
    feed = [[1e300], [number_that_calls { GC.compact }], [2e300]]

    results = session.run({doubled:, x:}, feed_dict: {x => feed})
    expect(results[:doubled]).to eq([[2e300], [2.0], [4e300]])
    expect(results[:x]).to eq([[1e300], [1.0], [2e300]])
  end

  it "lets a throw or an exception pass from a callback, and then runs as before" do
    callback = nil
    doubled = x * 2.0
    doubled.breakpoint! { callback.call }

    callback = -> { throw :out, 1 }
    expect { session.run(doubled, feed_dict: {x => 1.0}) }.to throw_symbol(:out, 1)

    callback = -> { raise IOError }
    expect { session.run(doubled, feed_dict: {x => 1.0}) }.to raise_error(IOError)

    callback = -> {}
    expect(session.run(doubled, feed_dict: {x => 1.0})).to eq(2.0)
  end

  describe "when the engine panics" do
    # No public call is known to panic. This private one trusts its schema, and indexes it out of bounds.
    def cause_panic
      empty_schema = []
      TensorStreamRs::Native.decode_protobuf(tensor([0], dtype: :uint8), empty_schema)
    end

    after { Panics.take }

    it "raises a StandardError with the panic's message" do
      expect { cause_panic }.to raise_error(TensorStreamRs::InternalError, /a fault in .*index out of bounds/)
      expect(TensorStreamRs::InternalError).to be < StandardError
    end

    it "leaves the session usable" do
      doubled = x * 2.0
      session.run(doubled, feed_dict: {x => 1.0})

      expect { cause_panic }.to raise_error(TensorStreamRs::InternalError)
      expect(session.run(doubled, feed_dict: {x => 2.0})).to eq(4.0)
    end

    it "fails a spec that takes the panic for a refusal" do
      expect { cause_panic }.to be_refused
      expect { Panics.raise_if_any }.to raise_error(RuntimeError, /The engine panicked/)
    end
  end
end
