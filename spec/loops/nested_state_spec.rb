# frozen_string_literal: true

RSpec.describe "a nested loop state" do
  include CentralDifferences

  let(:tf) { TensorStream }
  let(:session) { tf.session(:rust_evaluator) }

  def c(...) = tf.constant(...)

  def thrice(state, &step) = tf.while_loop(->(i, _) { i < 3 }, ->(i, parts) { [i + 1, step.call(parts)] }, [0, state]).last

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      it "keeps the shapes and types of its parts in while_loop" do
        count, values = thrice([c(1), c([1.5, 2.0])]) { |(a, b)| [a + 1, b * 2.0] }

        expect(session.run(count, values)).to eql([4, [12.0, 16.0]])
        expect([count.data_type, values.data_type]).to eq(%i[int32 float32])
      end

      it "keeps parts of one shape apart, so an integer beside a float stays exact" do
        state = thrice([c(2**53 + 1, dtype: :int64), c(0.5), c(true)]) { |(a, b, flag)| [a + 2, b * 2.0, tf.logical_not(flag)] }

        expect(state.map { |part| session.run(part) }).to eql([2**53 + 7, 4.0, false])
      end

      it "nests to any depth, with literals among the tensors" do
        (a, b), ((text, _), zeros) = thrice([[c(1), 0.5], [[c("x")], [0, 0]]]) { |((a, b), ((text, _), zeros))| [[a * 2, b + 1], [[text], zeros + 1]] }

        expect(session.run(a, b, text, zeros)).to eql([8, 3.5, "x", [3, 3]])
      end

      it "keeps plain values apart that cannot be one tensor" do
        expect(session.run(thrice([1, [1.5, 2.0]]) { |(a, b)| [a + 1, b * 2.0] })).to eql([4, [12.0, 16.0]])
        expect(session.run(thrice([1, true, "x"]) { |(a, flag, text)| [a + 1, tf.logical_not(flag), text] })).to eql([4, false, "x"])
      end

      it "keeps them in scan, with nested sequences too" do
        step = ->(((count, sum), last), (flag, (x, y))) { [[count + flag, sum + x * y], y * 1.0 + last * 0.0] }
        (counts, sums), lasts = tf.scan(step, [c([1, 0]), [c([[1.0, 2.0], [3.0, 4.0]]), c([0.5, 2.0])]], initializer: [[c(0), c([0.0, 0.0])], c(0.0)])

        expect(session.run(counts, sums, lasts)).to eql([[1, 1], [[0.5, 1.0], [6.5, 9.0]], [0.5, 2.0]])
      end

      it "keeps them in a scan that starts from its last row" do
        (counts, sums), = tf.scan(->(((a, b), _), ((x, y), _)) { [[a + x, b + y]] }, [[c([1, 2, 3]), c([0.5, 1.0, 2.0])]], reverse: true)

        expect(session.run(counts, sums)).to eql([[6, 5, 3], [3.5, 3.0, 2.0]])
      end

      it "keeps them in the results of map_fn" do
        doubled, (flags, pairs) = tf.map_fn(->(x) { [x * 2, [x > 1, tf.cast([x, x], :float32)]] }, [1, 2], dtype: [:int32, %i[boolean float32]])

        expect(session.run(doubled, flags, pairs)).to eql([[2, 4], [false, true], [[1.0, 1.0], [2.0, 2.0]]])
      end
    end
  end

  it "passes gradients through the cells of a stacked recurrent net" do
    xs, w = Array.new(2) { tf.placeholder(:float64) }
    cell = ->((memory, hidden), x) { (memory * 0.5 + tf.matmul(hidden + x, w)).then { |kept| [kept, tf.tanh(kept)] } }
    step = ->((lower, upper), x) { cell.call(lower, x).then { |below| [below, cell.call(upper, below.last)] } }
    _, (_, outputs) = tf.scan(step, xs, initializer: Array.new(2) { Array.new(2) { tf.zeros([1, 2], dtype: :float64) } })
    feeds = {xs => [[[0.3, -0.7]], [[0.9, 0.2]], [[-0.4, 0.6]]], w => [[0.5, -0.3], [0.8, 0.1]]}

    expect_right_gradients(session, tf.reduce_sum(outputs), feeds)
  end

  it "says where the body's results are nested otherwise" do
    expect { thrice([c(1), c([1.5])]) { |(a, b)| [a, b, b] } }.to raise_error(TensorStream::ValueError, /at \[1\] is an Array of 2, but its body gives one of 3/)
    expect { thrice([c(1), c([1.5])]) { |(a, b)| [b, a] } }.to raise_error(TensorStream::ValueError, /result 1 of its body is float32, but must be int32/)
  end

  it "refuses a body that destructures an Array of plain numbers, which is one tensor" do
    expect { thrice([1, 1.5]) { |(a, b)| [a + 1, b] } }.to raise_error(TensorStream::ValueError, /holds nil; to keep an Array's parts/)
  end

  it "refuses a body that gives one tensor for an inner Array" do
    expect { thrice([c(1.0), c(2.0)]) { |both| tf.stack(both) * 2.0 } }
      .to raise_error(TensorStream::ValueError, /is an Array of 2, but its body gives no Array/)
  end

  it "gives an inner Array back as a plain Array" do
    swapped = thrice([c(1.0), c(2.0)]) { |(first, second)| [second, first] }

    expect(swapped).to be_an_instance_of(Array)
    expect(session.run(swapped)).to eq([2.0, 1.0])
  end

  it "keeps apart the scalars that map_fn is given as a matrix, unless they are stacked" do
    apart = tf.map_fn(->(x) { [[x, x + 1.0]] }, c([2.0, 5.0]))
    stacked = tf.map_fn(->(x) { tf.stack([[x, x + 1.0]]) }, c([2.0, 5.0]))

    expect(session.run(apart)).to eq([[[2.0, 5.0], [3.0, 6.0]]])
    expect(session.run(stacked)).to eq([[[2.0, 3.0]], [[5.0, 6.0]]])
  end
end
