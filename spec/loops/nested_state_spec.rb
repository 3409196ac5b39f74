# frozen_string_literal: true

RSpec.describe "a nested loop state" do
  include CentralDifferences
  include Graphs

  # The state after three iterations of a loop whose body is the block.
  def thrice(start, &step)
    _, state = tf.while_loop(->(i, _) { i < 3 }, ->(i, parts) { [i + 1, step.call(parts)] }, [0, start])
    state
  end

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      it "keeps the shapes and types of its parts in while_loop" do
        count, values = thrice([c(1), c([1.5, 2.0])]) { |(count, values)| [count + 1, values * 2.0] }

        expect(evaluate(count)).to eql(4)
        expect(evaluate(values)).to eql([12.0, 16.0])
        expect(count.data_type).to eq(:int32)
        expect(values.data_type).to eq(:float32)
      end

      it "keeps parts of one shape apart, so an integer beside a float stays exact" do
        start = [c(2**53 + 1, dtype: :int64), c(0.5), c(true)]
        integer, float, flag = thrice(start) do |(integer, float, flag)|
          [integer + 2, float * 2.0, tf.logical_not(flag)]
        end

        expect(evaluate(integer)).to eql(2**53 + 7)
        expect(evaluate(float)).to eql(4.0)
        expect(evaluate(flag)).to be(false)
      end

      it "nests to any depth, with literals among the tensors" do
        state = thrice([[c(1), 0.5], [[c("x")], [0, 0]]]) do |((power, sum), (texts, counts))|
          [[power * 2, sum + 1], [[texts.first], counts + 1]]
        end

        expect(evaluate(state)).to eql([[8, 3.5], [["x"], [3, 3]]])
      end

      it "keeps plain values of several shapes apart" do
        state = thrice([1, [1.5, 2.0]]) { |(count, values)| [count + 1, values * 2.0] }

        expect(evaluate(state)).to eql([4, [12.0, 16.0]])
      end

      it "keeps plain values of several types apart" do
        state = thrice([1, true, "x"]) { |(count, flag, text)| [count + 1, tf.logical_not(flag), text] }

        expect(evaluate(state)).to eql([4, false, "x"])
      end

      it "keeps its parts in scan, with nested sequences too" do
        step = lambda do |((count, sum), last), (flag, (row, weight))|
          [[count + flag, sum + row * weight], weight * 1.0 + last * 0.0]
        end
        sequences = [c([1, 0]), [c([[1.0, 2.0], [3.0, 4.0]]), c([0.5, 2.0])]]
        (counts, sums), lasts = tf.scan(step, sequences, initializer: [[c(0), c([0.0, 0.0])], c(0.0)])

        expect(evaluate(counts)).to eql([1, 1])
        expect(evaluate(sums)).to eql([[0.5, 1.0], [6.5, 9.0]])
        expect(evaluate(lasts)).to eql([0.5, 2.0])
      end

      it "keeps its parts in a scan that starts from its last row" do
        step = ->(((count, sum), _), ((integer, float), _)) { [[count + integer, sum + float]] }
        counts, sums = tf.scan(step, [[c([1, 2, 3]), c([0.5, 1.0, 2.0])]], reverse: true).first

        expect(evaluate(counts)).to eql([6, 5, 3])
        expect(evaluate(sums)).to eql([3.5, 3.0, 2.0])
      end

      it "keeps its parts in the results of map_fn" do
        step = ->(x) { [x * 2, [x > 1, tf.cast([x, x], :float32)]] }
        doubled, (flags, pairs) = tf.map_fn(step, [1, 2], dtype: [:int32, %i[boolean float32]])

        expect(evaluate(doubled)).to eql([2, 4])
        expect(evaluate(flags)).to eql([false, true])
        expect(evaluate(pairs)).to eql([[1.0, 1.0], [2.0, 2.0]])
      end
    end
  end

  it "passes gradients through the cells of a stacked recurrent net" do
    inputs = tf.placeholder(:float64)
    weights = tf.placeholder(:float64)
    cell = lambda do |(memory, hidden), input|
      memory = memory * 0.5 + tf.matmul(hidden + input, weights)
      [memory, tf.tanh(memory)]
    end
    step = lambda do |(lower, upper), input|
      lower = cell.call(lower, input)
      [lower, cell.call(upper, lower.last)]
    end
    start = Array.new(2) { Array.new(2) { tf.zeros([1, 2], dtype: :float64) } }
    _lower, (_memories, outputs) = tf.scan(step, inputs, initializer: start)
    feeds = {inputs => [[[0.3, -0.7]], [[0.9, 0.2]], [[-0.4, 0.6]]], weights => [[0.5, -0.3], [0.8, 0.1]]}

    expect_right_gradients(tf.session(:rust_evaluator), tf.reduce_sum(outputs), feeds)
  end

  it "gives an inner Array back as a plain Array" do
    swapped = thrice([c(1.0), c(2.0)]) { |(first, second)| [second, first] }

    expect(swapped).to be_an_instance_of(Array)
    expect(evaluate(swapped)).to eq([2.0, 1.0])
  end

  it "keeps apart the scalars that map_fn is given as a matrix, unless they are stacked" do
    apart = tf.map_fn(->(x) { [[x, x + 1.0]] }, c([2.0, 5.0]))
    stacked = tf.map_fn(->(x) { tf.stack([[x, x + 1.0]]) }, c([2.0, 5.0]))

    expect(evaluate(apart)).to eq([[[2.0, 5.0], [3.0, 6.0]]])
    expect(evaluate(stacked)).to eq([[[2.0, 3.0]], [[5.0, 6.0]]])
  end

  it "says where the body gives another number of parts" do
    expect { thrice([c(1), c([1.5])]) { |(a, b)| [a, b, b] } }
      .to raise_value_error(/at \[1\] is an Array of 2, but its body gives one of 3/)
  end

  it "says where the body gives a part of another type" do
    expect { thrice([c(1), c([1.5])]) { |(a, b)| [b, a] } }
      .to raise_value_error(/result 1 of its body is float32, but must be int32/)
  end

  it "refuses a body that destructures an Array of plain numbers, which is one tensor" do
    expect { thrice([1, 1.5]) { |(a, b)| [a + 1, b] } }.to raise_value_error(/holds nil; to keep an Array's parts/)
  end

  it "refuses a body that gives one tensor for an inner Array" do
    expect { thrice([c(1.0), c(2.0)]) { |both| tf.stack(both) * 2.0 } }
      .to raise_value_error(/is an Array of 2, but its body gives no Array/)
  end
end
