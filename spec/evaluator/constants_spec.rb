# frozen_string_literal: true

RSpec.describe "large constants" do
  include Graphs

  let(:rows) { 400 }
  let(:columns) { 70 }
  # Small whole numbers, so that every order of summing gives the same result.
  let(:elements) { Array.new(rows) { |row| Array.new(columns) { |column| ((row * 7 + column * 3) % 11 - 5).to_f } } }
  let(:weights) { c(TensorStreamRs::Tensor.new(elements).freeze) }
  let(:x) { tf.placeholder(:float32) }

  def inputs(count, width) = Array.new(count) { |row| Array.new(width) { |column| ((row + column) % 5 - 2).to_f } }

  def product(left, right)
    left.map { |row| right.transpose.map { |column| row.zip(column).sum { |a, b| a * b } } }
  end

  def value(fetch, feed = nil) = tf.session.run(fetch, feed_dict: {x => feed}.compact)

  def kernels(fetch, feed) = TensorStreamRs.explain(fetch, feed_dict: {x => feed}).steps.map(&:kernel)

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: numerics do
      it "are transposed and scaled while planning, and not in each run" do
        y = x + tf.transpose(weights) * 2.0 - tf.transpose(weights * 3.0)
        feed = inputs(columns, rows)

        expect(kernels(y, feed)).to eq(["add+sub"])
        expect(value(y, feed)[3][5]).to eq(feed[3][5] - elements[5][3])
      end

      it "give the same product at every batch size" do
        y = tf.matmul(x, weights)

        [1, 2, 13, 60].each do |batch|
          feed = inputs(batch, rows)
          expect(value(y, feed)).to eq(product(feed, elements))
        end
      end

      it "keep their elements after they are packed" do
        value(tf.matmul(x, weights), inputs(3, rows))

        expect(weights.value).to eq(elements)
        expect(value(weights)).to eq(elements)
      end

      it "serve a product and its transpose in turn" do
        forward = tf.matmul(x, weights)
        backward = tf.matmul(x, weights, transpose_b: true)

        2.times do
          expect(value(forward, inputs(3, rows))).to eq(product(inputs(3, rows), elements))
          expect(value(backward, inputs(3, columns))).to eq(product(inputs(3, columns), elements.transpose))
        end
      end

      it "serve as a table and as the weights that score its rows" do
        scores = tf.matmul(tf.gather(weights, tf.cast(x, :int32)), weights, transpose_b: true)

        expect(value(scores, [5, 9])).to eq(product(elements.values_at(5, 9), elements.transpose))
      end
    end
  end

  context "of float16", numerics: :tensorflow do
    let(:halves) { c(TensorStreamRs::Tensor.new(elements, dtype: :float16).freeze) }

    it "are read as float16 by a product of their widened values" do
      y = tf.matmul(x, tf.cast(halves, :float32))
      steps = TensorStreamRs.explain(y, feed_dict: {x => inputs(1, rows)}).steps

      expect(steps.map(&:inputs)).to eq(["float32[1, 400], float16[400, 70]"])
    end

    [1, 2, 60].each do |batch|
      it "give the product for a batch of #{batch}" do
        feed = inputs(batch, rows)

        expect(value(tf.matmul(x, tf.cast(halves, :float32)), feed)).to eq(product(feed, elements))
      end
    end

    it "serve as a table, and transposed as the weights that score its rows" do
      picked = tf.cast(tf.gather(halves, tf.cast(x, :int32)), :float32)
      scores = tf.matmul(picked, tf.cast(tf.transpose(halves), :float32))

      expect(value(scores, [399, 0])).to eq(product(elements.values_at(399, 0), elements.transpose))
    end
  end

  it "refuse a row outside a table that is packed" do
    scores = tf.matmul(tf.gather(weights, tf.cast(x, :int32)), weights, transpose_b: true)

    expect { value(scores, [rows]) }.to raise_execution_error(/index 400/)
  end

  it "leave the user's own tensor as it was" do
    own = TensorStreamRs::Tensor.new(elements)

    value(tf.matmul(x, c(own)), inputs(3, rows))

    expect(own.to_a).to eq(elements)
  end

  it "are shared by graphs that are planned at once" do
    shared = TensorStreamRs::Tensor.new(elements).freeze
    products = [false, true, false, true].map do |transposed|
      feed = inputs(2, transposed ? columns : rows)
      y = nil
      tf.graph.as_default { y = tf.matmul(c(feed), c(shared), transpose_b: transposed) }
      [y, product(feed, transposed ? elements.transpose : elements)]
    end

    results = products.map { |y, _| Thread.new { tf.session.run(y) } }.map(&:value)

    expect(results).to eq(products.map(&:last))
  end

  it "are sliced in each run by a length that comes from a feed" do
    y = tf.concat([x, tf.slice(weights, [0, 0], tf.shape(x))], 0)

    expect(kernels(y, inputs(300, columns))).to eq(%w[slice concat])
  end

  it "are not folded where an index is out of range in a branch that is not taken" do
    outside = tf.gather(weights, [*1..rows]) * x
    y = tf.cond(x > 0, x, tf.reduce_sum(outside))

    expect(value(y, 2.0)).to eq(2.0)
    expect { value(y, -2.0) }.to raise_execution_error(/index 400/)
  end

  describe "of bfloat16", numerics: :tensorflow do
    include_context "with files"

    let(:table) do
      path = scratch("table.safetensors")
      bits = elements.flatten.pack("e*").unpack("V*").map { |word| word >> 16 }.pack("v*")
      header = JSON.generate(table: {dtype: "BF16", shape: [rows, columns], data_offsets: [0, bits.bytesize]})
      File.binwrite(path, [header.bytesize].pack("Q<") + header + bits)
      TensorStreamRs.load_tensors(path).fetch("table")
    end

    def operands(fetch, feed) = TensorStreamRs.explain(fetch, feed_dict: {x => feed}).steps.map(&:inputs).join

    it "stay in 16 bits for a product" do
      y = tf.matmul(x, c(table))
      feed = inputs(3, rows)

      expect(operands(y, feed)).to include("uint16[400, 70]")
      expect(value(y, feed)).to eq(product(feed, elements))
    end

    it "stay in 16 bits for a gather" do
      y = tf.gather(c(table), x)

      expect(operands(y, [9, 2])).to include("uint16[400, 70]")
      expect(value(y, [9, 2])).to eq(elements.values_at(9, 2))
    end

    it "do not follow a later write to their tensor" do
      y = c(table) * x
      table[0, 0] = 0.1

      expect(value(y, 1.0)).to eq(elements)
    end
  end

  it "are folded along a chain of any length" do
    long = (1..500).reduce(weights) { |sum, _| sum + 1.0 }

    expect(value(long * x, 2.0)[1][2]).to eq((elements[1][2] + 500) * 2)
  end
end
