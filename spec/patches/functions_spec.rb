# frozen_string_literal: true

RSpec.describe "mended graph functions" do
  include Graphs

  describe "x[range]" do
    [1..2, 1...3, 1.., ..2, ...2, 1..-1, 1...-1, 0..-2, -2.., -3...-1, 2...2, 0..-9].each do |range|
      it "takes #{range.inspect} as an Array does" do
        items = [10, 20, 30, 40]
        x = tf.placeholder(:int32)

        expect(evaluate(c(items)[range])).to eq(items[range])
        expect(evaluate(x[range], feed_dict: {x => items})).to eq(items[range])
      end
    end
  end

  describe "range" do
    it "takes 0 as a limit" do
      expect(evaluate(tf.range(-2, 0))).to eq([-2, -1])
      expect(evaluate(tf.range(2, c(0), -1))).to eq([2, 1])
      expect(evaluate(tf.range(0, 0))).to eq([])
    end

    it "counts from 0 if it has one argument" do
      expect(evaluate(tf.range(3))).to eq([0, 1, 2])
    end
  end

  describe "unstack" do
    let(:x) { tf.placeholder(:float32, shape: [nil, 2]) }

    it "takes an Array and a negative axis" do
      expect(evaluate(tf.unstack([[1, 2, 3], [4, 5, 6]], axis: -1))).to eq([[1, 4], [2, 5], [3, 6]])
    end

    it "needs only the length of its axis" do
      expect(evaluate(tf.unstack(x * 2, axis: 1), feed_dict: {x => [[1, 2]]})).to eq([[2.0], [4.0]])
      expect { tf.unstack(x) }.to raise_value_error(/num is unspecified/)
    end

    it "refuses an axis out of range" do
      expect { tf.unstack(x, axis: 2) }.to raise_value_error(/axis 2/)
    end
  end

  describe "split" do
    it "needs no shape when the count is evident" do
      x = tf.placeholder(:int32)
      feed_dict = {x => [1, 2, 3, 4]}

      expect(evaluate(tf.split(x, 2), feed_dict:)).to eq([[1, 2], [3, 4]])
      expect(evaluate(tf.split(x, [1, -1]), feed_dict:)).to eq([[1], [2, 3, 4]])
    end

    it "takes a negative axis" do
      expect(evaluate(tf.split([[1, 2], [3, 4]], 2, axis: -1))).to eq([[[1], [3]], [[2], [4]]])
    end

    it "refuses what cannot be split" do
      [2, 0, [1, 1], 1.5, tf.placeholder(:int32)].each do |sizes|
        expect { tf.split([1, 2, 3], sizes) }.to raise_error(TensorStream::ValueError)
      end
    end
  end

  it "gives the shape of an Array of tensors" do
    expect(evaluate(tf.shape([c([1, 2, 3])] * 2))).to eq([2, 3])
  end

  describe "clip_by_norm" do
    it "scales down only the rows whose norm is too large" do
      rows = [[3.0, 4.0], [0.0, 0.0], [0.75, 1.0]]

      expect(evaluate(tf.clip_by_norm(rows, 2.5, axes: [1]))).to eq([[1.5, 2.0], [0.0, 0.0], [0.75, 1.0]])
    end

    it "takes Integers" do
      expect(evaluate(tf.clip_by_norm([6, 8], 5))).to eq([3.0, 4.0])
    end
  end

  describe "embedding_lookup" do
    let(:partitions) { [[[0.0, 1.0], [0.0, 2.0]], [[0.0, 3.0], [0.0, 4.0]], [[0.0, 5.0]]] }

    it "limits the norm of each row" do
      rows = tf.nn.embedding_lookup(c([[3.0, 4.0], [1.0, 0.0]]), [1, 0], max_norm: 2.5)

      expect(evaluate(rows)).to eq([[1.0, 0.0], [1.5, 2.0]])
    end

    {"mod" => [4.0, 1.0, 2.0, 4.5], "div" => [4.5, 1.0, 4.0, 3.0]}.each do |partition_strategy, last_column|
      it "finds rows in tables partitioned by #{partition_strategy}" do
        tables = partitions.map { |rows| tf.identity(c(rows)) }
        ids = tf.placeholder(:int32)
        lookup = tf.nn.embedding_lookup(tables, tf.reshape(ids, [-1]), partition_strategy:, max_norm: 4.5)
        rows = evaluate(lookup, feed_dict: {ids => [[4, 0], [3, 2]]})

        expect(rows.map(&:last)).to be_values(last_column, relative: 0, absolute: 1e-6)
      end
    end
  end
end
