# frozen_string_literal: true

RSpec.describe "a failed run" do
  include Graphs

  let(:x) { tf.placeholder(:float32, name: "x") }

  def failure(fetch, value = [[1.0, 2.0, 3.0]])
    error = nil
    run = lambda do
      tf.session.run(fetch, feed_dict: {x => value})
    rescue *Graphs::FAILURES => error
      error
    end
    expect(&run).to output("").to_stdout_from_any_process.and output("").to_stderr_from_any_process
    error
  end

  execution = TensorStream::Evaluator::EvaluatorExcecutionException
  {
    "x + c([1.0, 2.0])" => [execution, "add", "[1, 3]", "[2]"],
    "tf.tanh(x * 2.0) - c([1.0, 2.0])" => [execution, "sub", "[1, 3]", "[2]"],
    "tf.matmul(x, x)" => [TensorStream::ValueError, "mat_mul", "float32", "[1, 3]"],
    "tf.gather(x, tf.cast(x[0], :int32))" => [execution, "gather", "index 1", "int32", "[1, 3]"],
    "c([6]) / tf.cast(x - x, :int32)" => [execution, "div", "division by zero", "[1, 3]"],
    "tf.reshape(x, tf.cast(x[0], :int32))" => [execution, "reshape", "[1, 3]"],
    "tf._op(:softmax, x, temperature: 2.0)" => [TensorStream::ValueError, "softmax", "does not take the option temperature"],
    "tf.argmax(x, 2)" => [TensorStream::InvalidArgumentError, "argmax", "axis 2", "[1, 3]"],
    "tf.assert_equal(x, 1.0, message: 'all ones')" => [TensorStream::InvalidArgumentError, "assert_equal", "all ones", "[1, 3]"],
    "tf.check_numerics(tf.log(-x), 'the loss')" => [TensorStream::InvalidArgumentError, "check_numerics", "the loss", "float32"],
    "tf.placeholder(:int32, name: 'unfed')" => [TensorStream::ValueError, "placeholder", "unfed"],
    "tf.device('/ts:ruby') { tf.sqrt(-x) }" => [execution, "sqrt", "[1, 3]"]
  }.each do |expression, (kind, *parts)|
    it "explains #{expression}", numerics: :tensorflow do
      node = instance_eval(expression, "model.rb", 42)
      error = failure(tf.identity(node))
      expect(error).to be_an_instance_of(kind)
      expect(error.message).to include(*parts, node.name, "model.rb:42")
      expect([error.tensor.name, error.wrapped_exception]).to match([node.name, be_a(StandardError)]) if kind == execution
    end
  end

  it "keeps what ran before it, runs nothing after it, and leaves the session usable" do
    v, w = tf.variable(0.0), tf.variable(0.0)
    session, fetches = started, [v.assign_add(1.0), tf.reshape(x, [2]), w.assign_add(1.0)]
    expect { session.run(fetches, feed_dict: {x => [1.0]}) }.to raise_error(execution)
    expect(session.run(fetches, feed_dict: {x => [1.0, 2.0]})).to eq([2.0, [1.0, 2.0], 1.0])
  end
end
