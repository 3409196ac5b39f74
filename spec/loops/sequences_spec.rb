# frozen_string_literal: true

RSpec.describe "loops over sequences" do
  let(:ts) { TensorStream }
  let(:session) { ts.session(:rust_evaluator) }
  let(:add) { ->(sum, x) { sum + x } }

  describe "scan" do
    it "starts from the first row, or from an initializer" do
      expect(session.run(ts.scan(add, [1, 2, 3]))).to eq([1, 3, 6])
      expect(session.run(ts.scan(add, [[1, 2]]))).to eq([[1, 2]])
      expect(session.run(ts.scan(add, [[1, 2], [3, 4]], initializer: [10, 20]))).to eq([[11, 22], [14, 26]])
    end

    it "keeps results beside their rows in reverse" do
      expect(session.run(ts.scan(add, [1, 2, 3], reverse: true))).to eq([6, 5, 3])
      expect(session.run(ts.scan(add, [1, 2, 3], initializer: 10, reverse: true))).to eq([16, 15, 13])
    end

    it "takes several sequences and several accumulators" do
      pair = [ts.constant([1, 2, 3]), ts.constant([4, 5, 6])]

      expect(session.run(ts.scan(->(sum, (a, b)) { sum + a * b }, pair, initializer: 0))).to eq([4, 14, 32])
      expect(session.run(ts.scan(->((a, b), _) { [b, a + b] }, [0, 0, 0], initializer: [ts.constant(0), 1]))).to eq([[1, 1, 2], [1, 2, 3]])
    end

    it "follows the length that is fed, down to none" do
      rows = ts.placeholder(:float32, shape: [nil])
      sums = ts.scan(add, rows, initializer: 0.0)

      expect([[1.0, 2.0], [], [5.0]].map { |fed| session.run(sums, feed_dict: {rows => fed}) }).to eq([[1.0, 3.0], [], [5.0]])
    end

    it "refuses an accumulator that changes its type or its shape" do
      expect { ts.scan(add, [1.5], initializer: 0) }.to raise_error(TensorStream::ValueError, /float32, but must be int32/)
      expect { session.run(ts.scan(->(list, x) { ts.concat([list, [x]], 0) }, [1, 2], initializer: [0])) }.to raise_error(TensorStream::ValueError, /every iteration/)
    end
  end

  describe "map_fn" do
    it "stacks what fn gives for each row, and knows its shape and type" do
      halves = ts.map_fn(->(row) { row.cast(:float64) / 2 }, [[1, 2], [3, 4], [5, 6]])

      expect([halves.shape.shape, halves.data_type]).to eq([[3, 2], :float64])
      expect(session.run(halves)).to eq([[0.5, 1.0], [1.5, 2.0], [2.5, 3.0]])
    end

    it "takes several sequences and gives several results" do
      results = ts.map_fn(->((a, b)) { [a * b, a < b] }, [ts.constant([1, 5]), ts.constant([3, 4])], dtype: %i[int32 boolean])

      expect(session.run(results)).to eq([[3, 20], [true, false]])
    end

    it "refuses a scalar, another type than dtype, and sequences of unequal length" do
      expect { ts.map_fn(->(x) { x }, 1) }.to raise_error(TensorStream::ValueError, /at least one axis/)
      expect { ts.map_fn(->(x) { x }, [1], dtype: :float32) }.to raise_error(TensorStream::ValueError, /must be float32/)
      expect { session.run(ts.map_fn(->((a, b)) { a + b }, [ts.constant([1]), ts.constant([1, 2])])) }.to raise_error(/long|length/)
    end

    it "stops gradients without back_prop" do
      rows = ts.constant([1.0, 2.0])
      results = [ts.map_fn(->(x) { x * x }, rows, back_prop: false), ts.scan(add, rows, back_prop: false)]

      expect(session.run(ts.gradients(results, [rows]))).to eq([[0.0, 0.0]])
    end
  end

  it "gives its declared type to a stack of no rows whose shape depends on data" do
    rows = TensorStream.placeholder(:int32)
    ranges = TensorStream.map_fn(->(length) { TensorStream.range(length) > 0 }, rows)
    empty = TensorStreamRs::Tensor.new(shape: [0], dtype: :int32)
    expect(TensorStream.session.run(ranges, feed_dict: {rows => empty}, as: :tensor).dtype).to eq(:boolean)
  end
end
