# frozen_string_literal: true

RSpec.describe "a failed run" do
  include Graphs

  let(:x) { tf.placeholder(:float32, name: "x") }

  def error_of(fetch)
    evaluate(fetch, feed_dict: {x => [[1.0, 2.0, 3.0]]})
    nil
  rescue *Graphs::FAILURES => error
    error
  end

  # Runs the node that the block builds, with `x` of shape [1, 3]. The error must name the node and the block's line,
  # and nothing may be printed.
  def expect_explained(error_class, *details, &build)
    node = build.call
    error = nil

    expect { error = error_of(tf.identity(node)) }
      .to output("").to_stdout_from_any_process.and output("").to_stderr_from_any_process
    expect(error).to be_an_instance_of(error_class)
    expect(error.message).to include(*details, node.name, "errors_spec.rb:#{build.source_location.last}")
    return unless error_class == Graphs::EXECUTION_ERROR

    expect(error.tensor.name).to eq(node.name)
    expect(error.wrapped_exception).to be_a(StandardError)
  end

  describe "raises an execution exception", numerics: :tensorflow do
    let(:error) { Graphs::EXECUTION_ERROR }

    it "for shapes that do not broadcast" do
      expect_explained(error, "add", "[1, 3]", "[2]") { x + c([1.0, 2.0]) }
    end

    it "for the last op of a fused expression" do
      expect_explained(error, "sub", "[1, 3]", "[2]") { tf.tanh(x * 2.0) - c([1.0, 2.0]) }
    end

    it "for an index out of range" do
      expect_explained(error, "gather", "index 1", "int32", "[1, 3]") { tf.gather(x, tf.cast(x[0], :int32)) }
    end

    it "for a division by zero" do
      expect_explained(error, "div", "division by zero", "[1, 3]") { c([6]) / tf.cast(x - x, :int32) }
    end

    it "for a shape that data get wrong" do
      expect_explained(error, "reshape", "[1, 3]") { tf.reshape(x, tf.cast(x[0], :int32)) }
    end

    it "for an op that fails on the Ruby evaluator" do
      expect_explained(error, "sqrt", "[1, 3]") { tf.device("/ts:ruby") { tf.sqrt(-x) } }
    end
  end

  describe "raises a ValueError", numerics: :tensorflow do
    let(:error) { TensorStream::ValueError }

    it "for a product whose inner lengths differ" do
      expect_explained(error, "mat_mul", "float32", "[1, 3]") { tf.matmul(x, x) }
    end

    it "for an option that the op does not take" do
      cause = "does not take the option temperature"
      expect_explained(error, "softmax", cause) { tf._op(:softmax, x, temperature: 2.0) }
    end

    it "for a missing feed" do
      expect_explained(error, "placeholder", "unfed") { tf.placeholder(:int32, name: "unfed") }
    end
  end

  describe "raises an InvalidArgumentError", numerics: :tensorflow do
    let(:error) { TensorStream::InvalidArgumentError }

    it "for an axis out of range" do
      expect_explained(error, "argmax", "axis 2", "[1, 3]") { tf.argmax(x, 2) }
    end

    it "for a failed assertion" do
      expect_explained(error, "assert_equal", "all ones", "[1, 3]") { tf.assert_equal(x, 1.0, message: "all ones") }
    end

    it "for NaN in check_numerics" do
      expect_explained(error, "check_numerics", "the loss", "float32") { tf.check_numerics(tf.log(-x), "the loss") }
    end
  end

  it "keeps what ran before it, runs nothing after it, and leaves the session usable" do
    earlier = tf.variable(0.0)
    later = tf.variable(0.0)
    fetches = {earlier: earlier.assign_add(1.0), pair: tf.reshape(x, [2]), later: later.assign_add(1.0)}
    session = started

    expect { session.run(fetches, feed_dict: {x => [1.0]}) }.to raise_execution_error(/reshape/)
    expect(session.run(fetches, feed_dict: {x => [1.0, 2.0]})).to eq(earlier: 2.0, pair: [1.0, 2.0], later: 1.0)
  end
end
