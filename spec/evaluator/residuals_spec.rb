# frozen_string_literal: true

RSpec.describe "a residual sum after a product with constant weights", numerics: :tensorflow do
  include Graphs

  let(:x) { tf.placeholder(:float32) }
  let(:feed_dict) { {x => numbers(130, 64)} }
  let(:hidden) { tf.nn.softmax(x) }

  def numbers(*shape, phase: 0) = TensorStreamRs::Tensor.new(shape:) { |index| Math.sin(index * 1.7 + phase) / 4 }

  def dense(input, phase = 1) = tf.matmul(input, c(numbers(64, 64, phase:))) + c(numbers(64, phase:))

  def kernels(fetch) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  def expect_same_values(fetch)
    unfused = with_settings(disabled_passes: [:fuse]) { evaluate(fetch, feed_dict:) }
    session = tf.session

    2.times { expect(session.run(fetch, feed_dict:)).to be_values(unfused, relative: 1e-5, absolute: 1e-5) }
  end

  it "is part of the product, on either side" do
    [hidden + dense(x), dense(x) + hidden].each do |sum|
      expect(kernels(sum)).to eq(%w[softmax mat_mul+bias+add])
      expect_same_values(sum)
    end
  end

  it "takes a relu with it, though the residual was read before" do
    block = tf.nn.relu(hidden + dense(tf.nn.relu(dense(hidden)), 2))

    expect(kernels(block)).to eq(%w[softmax mat_mul+bias+relu mat_mul+bias+add+relu])
    expect_same_values(block)
  end

  {
    "is the product's own input" => -> { hidden + dense(hidden) },
    "is fetched too" => -> { [hidden + dense(x), hidden] },
    "is read afterwards" => -> { tf.matmul(hidden + dense(x), hidden, transpose_b: true) },
    "is a feed" => -> { x + dense(hidden) },
    "is read in a branch" => -> { tf.cond(tf.reduce_max(hidden + dense(x)) > 0.0, -> { hidden * 2.0 }, -> { x }) },
    "follows a relu" => -> { hidden + tf.nn.relu(dense(x)) },
    "follows a scale" => -> { hidden + tf.matmul(x, c(numbers(64, 64))) * c(numbers(64)) }
  }.each do |difference, build|
    it "stays apart if the residual #{difference}" do
      fetch = instance_exec(&build)

      expect(kernels(fetch)).to all(satisfy { |kernel| !kernel.match?(/mat_mul.*add/) })
      expect_same_values(fetch)
    end
  end

  it "does not move a product past the sum that overwrites its input" do
    early = dense(hidden, 2)
    first = tf.nn.softmax(hidden + dense(x))
    second = early + first

    expect(kernels(second)).to eq(%w[softmax mat_mul+bias mat_mul+bias+add softmax add])
    expect_same_values(second)
  end

  it "leaves a residual from outside a loop whole for every iteration" do
    body = ->(count, state) { [count + 1, hidden + dense(state)] }

    expect_same_values(tf.while_loop(->(count, _state) { count < 3 }, body, [c(0), x])[1])
  end

  it "gives the same values in random networks" do
    random = Random.new(7)
    40.times do
      values = [x, hidden]
      pick = -> { values.last(4).sample(random:) }
      steps = [
        -> { dense(pick.call, values.size) },
        -> { pick.call + dense(pick.call, values.size) },
        -> { tf.nn.relu(pick.call + pick.call) },
        -> { tf.nn.softmax(pick.call) }
      ]
      8.times { values << steps.sample(random:).call }

      expect_same_values([values.last, pick.call].map { |value| tf.reduce_mean(value, 0) })
    end
  end
end
