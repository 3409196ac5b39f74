# frozen_string_literal: true

RSpec.describe "loops over sequences" do
  include Graphs

  let(:add) { ->(sum, x) { sum + x } }

  describe "scan" do
    it "starts from the first row" do
      expect(evaluate(tf.scan(add, [1, 2, 3]))).to eq([1, 3, 6])
      expect(evaluate(tf.scan(add, [[1, 2]]))).to eq([[1, 2]])
    end

    it "starts from an initializer" do
      expect(evaluate(tf.scan(add, [[1, 2], [3, 4]], initializer: [10, 20]))).to eq([[11, 22], [14, 26]])
    end

    it "keeps results beside their rows in reverse" do
      expect(evaluate(tf.scan(add, [1, 2, 3], reverse: true))).to eq([6, 5, 3])
      expect(evaluate(tf.scan(add, [1, 2, 3], initializer: 10, reverse: true))).to eq([16, 15, 13])
    end

    it "takes several sequences" do
      dot_products = tf.scan(->(sum, (a, b)) { sum + a * b }, [c([1, 2, 3]), c([4, 5, 6])], initializer: 0)

      expect(evaluate(dot_products)).to eq([4, 14, 32])
    end

    it "takes several accumulators" do
      previous, current = tf.scan(->((a, b), _) { [b, a + b] }, [0, 0, 0], initializer: [c(0), 1])

      expect(evaluate(previous)).to eq([1, 1, 2])
      expect(evaluate(current)).to eq([1, 2, 3])
    end

    it "follows the length that is fed, down to none" do
      rows = tf.placeholder(:float32, shape: [nil])
      sums = tf.scan(add, rows, initializer: 0.0)
      session = tf.session

      expect(session.run(sums, feed_dict: {rows => [1.0, 2.0]})).to eq([1.0, 3.0])
      expect(session.run(sums, feed_dict: {rows => []})).to eq([])
      expect(session.run(sums, feed_dict: {rows => [5.0]})).to eq([5.0])
    end

    it "refuses an accumulator that changes its type" do
      expect { tf.scan(add, [1.5], initializer: 0) }.to raise_value_error(/float32, but must be int32/)
    end

    it "refuses an accumulator that changes its shape" do
      append = ->(list, x) { tf.concat([list, [x]], 0) }

      expect { evaluate(tf.scan(append, [1, 2], initializer: [0])) }.to raise_value_error(/every iteration/)
    end
  end

  describe "map_fn" do
    let(:identity) { ->(x) { x } }

    it "stacks what fn gives for each row, and knows its shape and type" do
      halves = tf.map_fn(->(row) { row.cast(:float64) / 2 }, [[1, 2], [3, 4], [5, 6]])

      expect(evaluate(halves)).to eq([[0.5, 1.0], [1.5, 2.0], [2.5, 3.0]])
      expect(halves.shape.shape).to eq([3, 2])
      expect(halves.data_type).to eq(:float64)
    end

    it "takes several sequences and gives several results" do
      products, less = tf.map_fn(->((a, b)) { [a * b, a < b] }, [c([1, 5]), c([3, 4])], dtype: %i[int32 boolean])

      expect(evaluate(products)).to eq([3, 20])
      expect(evaluate(less)).to eq([true, false])
    end

    it "gives its declared type to a stack of no rows whose shape depends on data" do
      lengths = tf.placeholder(:int32)
      masks = tf.map_fn(->(length) { tf.range(length) > 0 }, lengths)
      no_lengths = TensorStreamRs::Tensor.new(shape: [0], dtype: :int32)

      expect(evaluate(masks, feed_dict: {lengths => no_lengths}, as: :tensor).dtype).to eq(:boolean)
    end

    it "refuses a scalar" do
      expect { tf.map_fn(identity, 1) }.to raise_value_error(/at least one axis/)
    end

    it "refuses a result of another type than dtype" do
      expect { tf.map_fn(identity, [1], dtype: :float32) }.to raise_value_error(/must be float32/)
    end

    it "refuses sequences of unequal length" do
      expect { evaluate(tf.map_fn(->((a, b)) { a + b }, [c([1]), c([1, 2])])) }.to be_refused(/long|length/)
    end
  end

  it "stop gradients without back_prop" do
    rows = c([1.0, 2.0])

    expect(evaluate(grad(tf.map_fn(->(x) { x * x }, rows, back_prop: false), rows))).to eq([0.0, 0.0])
    expect(evaluate(grad(tf.scan(add, rows, back_prop: false), rows))).to eq([0.0, 0.0])
  end
end
