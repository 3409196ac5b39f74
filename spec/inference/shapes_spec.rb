# frozen_string_literal: true

RSpec.describe "static shapes" do
  include Graphs

  include_context "with files"

  # In a shape, nil is an unknown length. In place of a shape, it is an unknown rank.
  matcher :have_shape do |expected|
    match { |tensor| tensor.shape.shape == expected }
    failure_message { |tensor| "expected the static shape #{expected.inspect}, got #{tensor.shape.shape.inspect}" }
  end

  def floats(*shape) = tf.placeholder(:float32, shape:)

  def ints(*shape) = tf.placeholder(:int32, shape:)

  def flags(*shape) = tf.placeholder(:boolean, shape:)

  def of_unknown_rank = tf.placeholder(:float32)

  describe "of sources" do
    it "are a placeholder's declared one, in which -1 is unknown too" do
      expect(floats(nil, 3).op).to have_shape([nil, 3])
      expect(floats(-1, 3) + 1).to have_shape([nil, 3])
    end

    it "are a variable's declared one, or its initial value's" do
      expect(tf.get_variable("w", shape: [2, 3]) * 2).to have_shape([2, 3])
      expect(tf.variable(tf.zeros([4])).op).to have_shape([4])
    end

    it "count the elements of a range" do
      expect(tf.range(2, 9, 3)).to have_shape([3])
      expect(tf.range(4)).to have_shape([4])
      expect(tf.range(-2, 0)).to have_shape([2])
    end

    it "follow the arguments of eye" do
      expect(tf.eye(2, num_columns: 3)).to have_shape([2, 3])
    end

    it "see the tensors within a constant" do
      expect(c([floats(3), floats(3)])).to have_shape([2, 3])
    end
  end

  describe "of elementwise ops" do
    it "broadcast both sides" do
      expect(floats(2, 1) + floats(1, 3)).to have_shape([2, 3])
      expect(floats(4, 1, 2) * floats(3, 1)).to have_shape([4, 3, 2])
      expect(TensorStream::TensorShape.infer_shape([2, 1], [3])).to eq([2, 3])
    end

    it "learn an unknown length from any but a length of 1" do
      expect(floats(nil, 1) - floats(5, nil)).to have_shape([5, nil])
      expect(floats(1) < floats(nil)).to have_shape([nil])
    end

    it "are unknown if an operand's rank is" do
      expect(floats(2) + of_unknown_rank).to have_shape(nil)
    end

    it "merge what each term of add_n knows" do
      expect(tf.add_n([floats(nil, 2), floats(3, nil), floats(nil, nil)])).to have_shape([3, 2])
    end
  end

  describe "of products" do
    it "have the outer lengths" do
      expect(tf.matmul(floats(nil, 3), floats(3, 5))).to have_shape([nil, 5])
    end

    it "broadcast batches, and heed the transpose flags" do
      product = tf.matmul(floats(7, 1, 3, 2), floats(4, 5, 3), transpose_a: true, transpose_b: true)

      expect(product).to have_shape([7, 4, 2, 5])
    end

    it "follow a convolution's strides and padding" do
      filter = floats(3, 3, 3, 8)

      expect(tf.nn.conv2d(floats(nil, 5, 7, 3), filter, [1, 2, 2, 1], "SAME")).to have_shape([nil, 3, 4, 8])
      expect(tf.nn.conv2d(floats(1, 5, nil, 3), filter, [1, 2, 2, 1], "VALID")).to have_shape([1, 2, nil, 8])
    end
  end

  describe "of reductions" do
    it "drop the reduced axes" do
      expect(tf.reduce_sum(floats(nil, 3, 4), -1)).to have_shape([nil, 3])
      expect(tf.reduce_sum(floats(nil, 3, 4))).to have_shape([])
      expect(tf.reduce_sum(floats(2, 3), [])).to have_shape([2, 3])
    end

    it "keep them as 1 with keepdims" do
      expect(tf.reduce_mean(floats(2, 3, 4), [0, -1], keepdims: true)).to have_shape([1, 3, 1])
    end

    it "know only the lengths of 1 if the axes are fed" do
      expect(tf.reduce_prod(floats(2, 1), ints(nil), keepdims: true)).to have_shape([nil, 1])
    end

    it "are unknown for an axis out of range" do
      expect(tf.reduce_sum(floats(2, 3), 2)).to have_shape(nil)
    end

    it "drop the axes of argmax and argmin, by default the first" do
      expect(tf.argmax(floats(2, 3, 4), -1)).to have_shape([2, 3])
      expect(tf.argmin(floats(2, 3, 4), dimension: 1)).to have_shape([2, 4])
      expect(tf.argmax(floats(2, 3, 4), [2, 0])).to have_shape([3])
      expect(tf.argmax(floats(2, 3))).to have_shape([3])
    end

    it "end in k for top_k" do
      expect(tf.top_k(floats(nil, 9), 2)[1]).to have_shape([nil, 2])
    end

    it "drop the classes in a cross-entropy" do
      loss = tf.nn.softmax_cross_entropy_with_logits(logits: floats(nil, 4, 3), labels: floats(nil, 4, 3))

      expect(loss).to have_shape([nil, 4])
    end
  end

  describe "of layout ops" do
    it "solve a reshape's -1 if the size is known" do
      expect(tf.reshape(floats(2, 6), [-1, 4])).to have_shape([3, 4])
      expect(tf.reshape(floats(nil, 6), [-1, 2, 3])).to have_shape([nil, 2, 3])
    end

    it "know the rank of a fed shape" do
      expect(tf.reshape(of_unknown_rank, ints(2))).to have_shape([nil, nil])
    end

    it "follow arithmetic on shapes" do
      x = floats(nil, 2, 3)

      expect(tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1] * tf.shape(x)[-1]])).to have_shape([nil, 6])
      expect(tf.zeros(tf.concat([[5], tf.shape(x)[1..]], 0))).to have_shape([5, 2, 3])
    end

    it "gain and lose axes of length 1" do
      expect(tf.expand_dims(floats(2, 3), -1)).to have_shape([2, 3, 1])
      expect(tf.squeeze(floats(1, 3, 1))).to have_shape([3])
      expect(tf.squeeze(floats(nil, 1), axis: -1)).to have_shape([nil])
    end

    it "are unknown if squeeze might drop an unknown length" do
      expect(tf.squeeze(floats(1, nil))).to have_shape(nil)
    end

    it "are permuted by transpose" do
      expect(tf.transpose(floats(nil, 2, 3), [2, 0, 1])).to have_shape([3, nil, 2])
      expect(tf.transpose(floats(nil, 2))).to have_shape([2, nil])
    end

    it "gain an axis in stack, and lose one in unstack" do
      expect(tf.stack([floats(nil, 3), floats(4, 3)], axis: -1)).to have_shape([4, 3, 2])
      expect(tf.unstack(floats(nil, 3, 2), axis: -1)[1]).to have_shape([nil, 3])
    end

    it "add up along a concat's axis, and merge along the others" do
      expect(tf.concat([floats(nil, 3), floats(4, 2)], -1)).to have_shape([4, 5])
      expect(tf.concat([floats(2, 3), of_unknown_rank], 0)).to have_shape([nil, 3])
      expect(op(:concat_v2, floats(2, 3), floats(4, 3), 0)).to have_shape([6, 3])
    end

    it "are divided by split" do
      expect(tf.split(floats(nil, 8), 4, axis: 1)[3]).to have_shape([nil, 2])
      expect(tf.split(floats(nil, 8), [3, -1], axis: -1)[1]).to have_shape([nil, 5])
    end

    it "are multiplied by tile" do
      expect(tf.tile(floats(nil, 2), [2, 3])).to have_shape([nil, 6])
      expect(tf.tile(floats(2, 2), [1, 0])).to have_shape([2, 0])
    end

    it "are padded, however large" do
      expect(tf.pad(floats(nil, 100_000, 100_000), [[0, 0], [1, 2], [0, 1]])).to have_shape([nil, 100_003, 100_001])
    end
  end

  describe "of indexing" do
    it "put the indices' shape in place of gather's axis" do
      expect(tf.gather(floats(5, 6, 7), ints(nil, 2), axis: -2)).to have_shape([5, nil, 2, 7])
    end

    it "have the size of a slice" do
      expect(tf.slice(floats(5, 6), [1, 2], [2, -1])).to have_shape([2, 4])
      expect(tf.strided_slice(floats(5, 6), [-1], [-9], [-2])).to have_shape([3, 6])
      expect(floats(5, 6)[1..-2]).to have_shape([3, 6])
      expect(floats(5, 6)[-1]).to have_shape([6])
    end

    it "leave the rows of a partition or a stitch unknown" do
      expect(tf.dynamic_partition(floats(5, 3), ints(5), 2)[0]).to have_shape([nil, 3])
      expect(tf.dynamic_stitch([ints(2), ints(1)], [floats(2, 3), floats(1, 3)])).to have_shape([nil, 3])
    end
  end

  describe "of control flow" do
    it "learn the rows of where from its mask" do
      expect(tf.where(flags(2), floats(nil, 3), floats(nil, 3))).to have_shape([2, 3])
    end

    it "keep what both branches agree on" do
      expect(tf.cond(flags, floats(2, 3), floats(2, 4))).to have_shape([2, nil])
      expect(tf.cond(flags, floats(2), floats(2, 4))).to have_shape(nil)
    end

    it "are unknown for a group" do
      expect(tf.group([floats(2), floats(2)])).to have_shape(nil)
    end

    it "pass through a control dependency" do
      values = tf.control_dependencies([floats(1)]) { tf.top_k(floats(2, 9), 3)[0] }

      expect(values).to have_shape([2, 3])
    end
  end

  it "have a rule for every op" do
    operations = TensorStream::Evaluator::RustEvaluator.ops.keys

    expect(operations).not_to be_empty
    expect(operations.reject { |operation| TensorStreamRs::Inference.defines?(operation) }).to be_empty
  end

  it "are inferred again when an input is replaced" do
    node = tf.negate(floats(2))
    node.set_input(0, floats(3, 4).op)

    expect(node).to have_shape([3, 4])
  end

  it "are folded into a constant for what is computed from constants" do
    expect(tf.shape(c([[1], [2]]) + [1, 2, 3]).value).to eq([2, 3])
  end

  it "are not folded for what is computed from a variable" do
    doubled = tf.variable(1.0) * 2

    expect(tf.shape(doubled).operation).to eq(:shape)
    expect(tf.rank(doubled).operation).to eq(:rank)
    expect(tf.reduce_sum(doubled).operation).to eq(:sum)
  end

  it "let the Ruby evaluator give an empty result" do
    input = floats(2, 3)

    expect(tf.session(:ruby_evaluator).run(input[1...1], feed_dict: {input => [[1, 2, 3]] * 2})).to eq([])
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    it "survive a checkpoint that changes a matrix's number of rows, on the #{evaluator}" do
      tf.variable([[1.0], [2.0], [3.0]], name: "table")
      TensorStream::Train::Saver.new.save(started, folder)
      tf.reset_default_graph
      table = tf.variable([[0.0], [0.0]], name: "table")
      doubled = table * 2
      shape = tf.shape(doubled)
      mean = tf.reduce_mean(doubled)
      TensorStream::Train::Saver.new.restore(tf.session, folder)
      session = tf.session(evaluator)

      expect(session.run(shape)).to eq([3, 1])
      expect(session.run(mean)).to eq(4.0)
      expect(session.run(tf.shape(table))).to eq([3, 1])
    end
  end
end
