# frozen_string_literal: true

# A large operand is overwritten if nothing reads it afterwards. Unfused graphs never do that.
RSpec.describe "an elementwise expression of large operands", numerics: :tensorflow do
  include Graphs

  large = TensorStreamRs::Tensor.new(shape: [4100, 65]) { |index| Math.sin(index * 1.7) * 3 }

  let(:x) { tf.placeholder(:float32) }
  let(:hidden) { tf.cumsum(x, axis: 1) }
  let(:other) { tf.nn.softmax(x) }

  define_method(:feed_dict) { {x => large} }

  # A failure would otherwise print a quarter of a million numbers.
  def digests(fetches, session)
    session.run(fetches, feed_dict:, as: :tensor).map { |tensor| tensor.to_binary.hash }
  end

  def expect_same_values(fetches)
    unfused = with_settings(disabled_passes: [:fuse]) { digests(fetches, tf.session) }
    session = tf.session

    2.times { expect(digests(fetches, session)).to eq(unfused) }
  end

  {
    "is its first operand" => -> { hidden - x },
    "is its last operand" => -> { x - hidden },
    "is read by several of its terms" => -> { (hidden * 2.0 - other) * hidden },
    "is read after its first result is written" => -> { [hidden - other, (hidden - other) * hidden] },
    "goes through a lone activation" => -> { tf.nn.gelu(hidden) },
    "is too large for the quick way to a sine, and so is read twice" => -> { tf.sin(tf.cumsum(x * 1e9)) },
    "is both operands" => -> { hidden * hidden },
    "has another type than the result" => -> { tf.cast(hidden, :float64) },
    "gives its place to integers" => -> { tf.cast(hidden, :int32) },
    "is fetched too" => -> { [hidden - other, hidden] },
    "is read afterwards" => -> { tf.concat([hidden - other, hidden], 0) },
    "is read in a branch" => -> { tf.cond(tf.reduce_max(hidden - other) > 0.0, -> { hidden * 2.0 }, -> { x }) }
  }.each do |relation, build|
    it "gives the same bits if a computed value #{relation}" do
      expect_same_values([instance_exec(&build)].flatten)
    end
  end

  it "leaves a value from outside a loop whole for every iteration" do
    body = ->(count, state) { [count + 1, hidden - tf.nn.softmax(state)] }

    expect_same_values([tf.while_loop(->(count, _state) { count < 3 }, body, [c(0), x])[1]])
  end

  it "leaves what a loop's gradient recalls whole" do
    body = ->(count, state) { [count + 1, tf.square(tf.cumsum(state, axis: 1))] }
    result = tf.while_loop(->(count, _state) { count < 2 }, body, [c(0), x])[1]

    expect_same_values(tf.gradients(result, [x]))
  end

  it "leaves a variable that was assigned the operand whole" do
    kept = tf.variable(tf.zeros([4100, 65]))
    session = tf.session
    session.run(kept.initializer)
    session.run(kept.assign(hidden), hidden - other, feed_dict:, as: :tensor)

    expect(digests([kept], session)).to eq(digests([hidden], session))
  end
end
