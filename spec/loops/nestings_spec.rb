# frozen_string_literal: true

# Each op is applied to a loop's row, and its result is read only in the nesting. The second row is one that no nesting
# reads, if it can skip any; there some ops have no finite derivative, and some would raise.
RSpec.describe "the gradient of a value that is computed on a loop's row" do
  include CentralDifferences
  include Graphs

  # The state after `count` iterations of a loop. The block takes the state and the counter, and gives the next state.
  def repeat(count, start)
    _, state = tf.while_loop(->(i, _) { i < count }, ->(i, state) { [i + 1, yield(state, i)] }, [0, start])
    state
  end

  # `row` and the weights `w` are 2 x 2. `position` is 0 or 1 where the value is read, and 9 where it is not.
  ops = {
    transpose: ->(row, _, _) { tf.transpose(row) },
    broadcast_to: ->(row, _, _) { tf.broadcast_to(row[0], [2, 2]) },
    "broadcast by arithmetic": ->(row, _, _) { tf.ones([2, 2], dtype: :float64) * tf.reduce_sum(row) },
    "a transposed broadcast": ->(row, _, _) { tf.transpose(tf.broadcast_to(row[1] * 2.0, [2, 2])) },
    tile: ->(row, _, _) { tf.tile(tf.reshape(row[0], [1, 2]), [2, 1]) },
    reshape: ->(row, _, _) { tf.reshape(tf.reshape(row, [-1]), [-1, 2]) },
    concat: ->(row, _, _) { tf.concat(tf.split(row, 2).reverse, 0) },
    stack: ->(row, w, _) { tf.stack([row[1], w[0]], axis: 1) },
    pad: ->(row, _, _) { tf.pad(tf.slice(row, [0, 1], [2, 1]), [[0, 0], [1, 0]]) },
    mul: ->(row, w, _) { row * w },
    matmul: ->(row, w, _) { tf.matmul(row, tf.transpose(w)) },
    tanh: ->(row, _, _) { tf.tanh(row) },
    softmax: ->(row, _, _) { tf.nn.softmax(row) },
    cumsum: ->(row, _, _) { tf.cumsum(row) },
    mean: ->(row, _, _) { row - tf.reduce_mean(row, 0) },
    where: ->(row, w, _) { tf.where(row > 0.95, row * row, w) },
    sqrt: ->(row, _, _) { tf.sqrt(row) },
    log: ->(row, w, _) { tf.log(row * w) },
    div: ->(row, w, _) { w / row },
    pow: ->(row, w, _) { row**w },
    "a norm": ->(row, _, _) { row / tf.sqrt(tf.reduce_sum(row * row)) },
    "a gather from the row": ->(row, _, position) { tf.gather(row, tf.stack([position, 0])) },
    "a gather from outside": ->(_, w, position) { tf.gather(w, tf.stack([1, position])) },
    "an index": ->(row, w, position) { row * w[position] },
    "a slice at a position": ->(row, _, position) { row * tf.slice(row, tf.stack([position, 0]), [1, 2]) },
    "a reshape that may not fit": ->(row, _, position) { tf.reshape(row, tf.stack([position / 2 + 2, 2])) },
    cond: ->(row, w, position) { tf.cond(position > 0, row * w, tf.transpose(row)) },
    scan: ->(row, w, _) { tf.scan(->(sum, x) { sum * w[0] + tf.sqrt(x) }, row, initializer: w[1], reverse: true) }
  }

  # `read` is a function of a matrix that uses the value. `count` is 0 for the row that may be skipped.
  nestings = {
    "directly" => ->(start, _, read) { read.call(start) },
    "in a branch" => ->(start, count, read) { tf.cond(count > 0, read.call(start), start) },
    "in an inner loop" => ->(start, _, read) { repeat(2, start) { |state| read.call(state) } },
    "in an inner loop of no iterations" => ->(start, count, read) { repeat(count, start) { |state| read.call(state) } },
    "in a branch in a loop" => lambda do |start, count, read|
      repeat(3, start) { |state, i| tf.cond(i < count, read.call(state), tf.sin(state)) }
    end,
    "in a loop in a branch" => lambda do |start, count, read|
      tf.cond(count > 0, repeat(2, start) { |state| read.call(state) }, start)
    end,
    "in a case, three loops deep" => lambda do |start, count, read|
      repeat(2, start) do |outer, i|
        repeat(count + i, outer) do |state|
          tf.case({(count > 1) => read.call(state), (count > 0) => -read.call(start), :default => state})
        end
      end
    end
  }
  never_skipping = ["directly", "in an inner loop"]

  describe "for each op in each nesting" do
    let(:x) { tf.placeholder(:float64, shape: [3, 2, 2]) }
    let(:w) { tf.placeholder(:float64, shape: [2, 2]) }
    let(:side) { tf.placeholder(:int32) }
    let(:counts) { tf.placeholder(:int32) }
    let(:positions) { tf.placeholder(:int32) }

    def build(op, nesting, shapes)
      rows = (shapes == :fed) ? tf.reshape(x, [-1, side, 2]) : x
      weights = (shapes == :fed) ? tf.reshape(w, [side, -1]) : w
      body = lambda do |(row, count, position)|
        value = instance_exec(row, weights, position, &op)
        read = ->(state) { tf.sin(tf.matmul(state * weights, value) + weights * value) }
        instance_exec(tf.cos(row), count, read, &nesting)
      end
      tf.map_fn(body, [rows, counts, positions])
    end

    def feeds_for(skips:)
      second_row = skips ? [[0.0, 0.0], [0.0, 0.0]] : [[1.3, 0.4], [0.6, 0.8]]
      {
        x => [[[0.7, 1.2], [0.9, 0.5]], second_row, [[1.1, 0.6], [0.8, 1.4]]],
        w => [[0.6, 0.3], [0.8, 0.5]],
        side => 2,
        counts => [2, 0, 1],
        positions => [1, skips ? 9 : 1, 0]
      }
    end

    # The numerics take turns, so that each op and each nesting meets both.
    numerics_in_turn = %i[ruby tensorflow].cycle

    ops.to_a.product(nestings.to_a) do |(op_name, op), (nesting_name, nesting)|
      context "for #{op_name} read #{nesting_name}", numerics: numerics_in_turn.next do
        %i[known fed].each do |shapes|
          it "is right with #{shapes} shapes" do
            feeds = feeds_for(skips: !never_skipping.include?(nesting_name))
            session = tf.session(:rust_evaluator)
            loss = scalar_of(session, [build(op, nesting, shapes)], feeds)

            expect_right_gradients(session, loss, feeds, [x, w])
          end
        end
      end
    end
  end

  it "is right for a length-masked recurrent net that transposes its input" do
    inputs = tf.placeholder(:float64)
    w = tf.placeholder(:float64)
    step = ->(state, (x, time)) { tf.cond(time < 2, tf.tanh(tf.matmul(state + w, tf.transpose(x))), state) }
    states = tf.scan(step, [inputs, tf.range(0, 3)], initializer: tf.zeros([2, 2], dtype: :float64))
    feeds = {
      inputs => [[[0.7, 1.2], [0.9, 0.5]], [[0.3, -0.4], [0.6, 0.8]], [[0.0, 0.0], [0.0, 0.0]]],
      w => [[0.6, 0.3], [-0.8, 0.5]]
    }

    expect_right_gradients(tf.session(:rust_evaluator), tf.reduce_sum(states), feeds)
  end

  it "uses the random numbers that its iteration drew" do
    x = tf.placeholder(:float64)
    body = lambda do |row|
      mixed = tf.matmul(tf.ones([8, 8], dtype: :float64), tf.transpose(tf.nn.dropout(row, 0.5)))
      tf.cond(row[0][0] > 0, mixed, row)
    end
    total = tf.reduce_sum(tf.map_fn(body, x))
    rows = [1, -1, 2].map { |factor| (1..64).map { |number| factor * number.to_f }.each_slice(8).to_a }

    # The total is linear in x, so it equals the product of x and its gradient.
    from_gradient, direct = evaluate(tf.reduce_sum(grad(total, x) * x), total, feed_dict: {x => rows})
    expect_close(from_gradient, direct)
  end

  it "trains only the rows of an embedding that some iteration looked up" do
    table = tf.variable([[1.0], [2.0], [3.0]])
    ids = tf.placeholder(:int32)
    sums = tf.scan(->(sum, id) { tf.cond(id < 3, sum + tf.gather(table, id), sum) }, ids, initializer: tf.zeros([1]))
    train = TensorStream::Train::GradientDescentOptimizer.new(1.0).minimize(tf.reduce_sum(sums))
    session = started
    session.run(train, feed_dict: {ids => [9, 9]})
    session.run(train, feed_dict: {ids => [0, 9, 2]})

    expect(session.run(table)).to eq([[-2.0], [2.0], [2.0]])
  end
end
