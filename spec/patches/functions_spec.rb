# frozen_string_literal: true

RSpec.describe "mended graph functions" do
  let(:tf) { TensorStream }

  def run(fetch, **options) = tf.session.run(fetch, **options)

  describe "x[range]" do
    [1..2, 1...3, 1.., ..2, ...2, 1..-1, 1...-1, 0..-2, -2.., -3...-1, 2...2, 0..-9].each do |range|
      it "takes #{range.inspect} as an Array does" do
        items = [10, 20, 30, 40]
        x = tf.placeholder(:int32)
        expect(run([tf.constant(items)[range], x[range]], feed_dict: {x => items})).to all(eq(items[range]))
      end
    end
  end

  it "tells a range's limit of 0 from no limit" do
    ranges = [tf.range(-2, 0), tf.range(2, tf.constant(0), -1), tf.range(3), tf.range(0, 0)]
    expect(run(ranges)).to eq([[-2, -1], [2, 1], [0, 1, 2], []])
  end

  describe "unstack" do
    it "takes an Array and a negative axis" do
      expect(run(tf.unstack([[1, 2, 3], [4, 5, 6]], axis: -1))).to eq([[1, 4], [2, 5], [3, 6]])
    end

    it "needs only the length of its axis" do
      x = tf.placeholder(:float32, shape: [nil, 2])
      expect(run(tf.unstack(x * 2, axis: 1), feed_dict: {x => [[1, 2]]})).to eq([[2.0], [4.0]])
      expect { tf.unstack(x) }.to raise_error(TensorStream::ValueError, /num is unspecified/)
      expect { tf.unstack(x, axis: 2) }.to raise_error(TensorStream::ValueError, /axis 2/)
    end
  end

  describe "split" do
    it "needs no shape when the count is evident" do
      x = tf.placeholder(:int32)
      expect(run(tf.split(x, 2) + tf.split(x, [1, -1]), feed_dict: {x => [1, 2, 3, 4]})).to eq([[1, 2], [3, 4], [1], [2, 3, 4]])
    end

    it "takes a negative axis" do
      expect(run(tf.split([[1, 2], [3, 4]], 2, axis: -1))).to eq([[[1], [3]], [[2], [4]]])
    end

    it "refuses what cannot be split" do
      [2, 0, [1, 1], 1.5, tf.placeholder(:int32)].each do |sizes|
        expect { tf.split([1, 2, 3], sizes) }.to raise_error(TensorStream::ValueError)
      end
    end
  end

  it "gives the shape of an Array of tensors" do
    expect(run(tf.shape([tf.constant([1, 2, 3])] * 2))).to eq([2, 3])
  end

  it "clips by norm" do
    rows = [[3.0, 4.0], [0.0, 0.0], [0.75, 1.0]]
    expect(run(tf.clip_by_norm(rows, 2.5, axes: [1]))).to eq([[1.5, 2.0], [0.0, 0.0], [0.75, 1.0]])
    expect(run(tf.clip_by_norm([6, 8], 5))).to eq([3.0, 4.0])
  end

  describe "embedding_lookup" do
    let(:tables) { [[[0.0, 1.0], [0.0, 2.0]], [[0.0, 3.0], [0.0, 4.0]], [[0.0, 5.0]]].map { |rows| tf.identity(tf.constant(rows)) } }

    it "limits the norm of each row" do
      expect(run(tf.nn.embedding_lookup(tf.constant([[3.0, 4.0], [1.0, 0.0]]), [1, 0], max_norm: 2.5))).to eq([[1.0, 0.0], [1.5, 2.0]])
    end

    {"mod" => [[4.0, 1.0], [2.0, 4.5]], "div" => [[4.5, 1.0], [4.0, 3.0]]}.each do |strategy, values|
      it "finds rows in tables partitioned by #{strategy}" do
        ids = tf.placeholder(:int32)
        rows = tf.nn.embedding_lookup(tables, tf.reshape(ids, [-1]), partition_strategy: strategy, max_norm: 4.5)
        expect(run(rows, feed_dict: {ids => [[4, 0], [3, 2]]}).map(&:last)).to match(values.flatten.map { |value| be_within(1e-6).of(value) })
      end
    end
  end
end
