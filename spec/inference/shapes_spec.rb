# frozen_string_literal: true

require "tmpdir"

RSpec.describe "static shapes" do
  def tf = TensorStream

  def x(*dims, type: :float32) = tf.placeholder(type, shape: dims)

  def ints(*dims) = x(*dims, type: :int32)

  def unknown = tf.placeholder(:float32)

  {
    "x(nil, 3).op" => [nil, 3],
    "x(-1, 3) + 1" => [nil, 3],
    "tf.get_variable('w', shape: [2, 3]) * 2" => [2, 3],
    "tf.variable(tf.zeros([4])).op" => [4],
    "x(2, 1) + x(1, 3)" => [2, 3],
    "x(4, 1, 2) * x(3, 1)" => [4, 3, 2],
    "x(nil, 1) - x(5, nil)" => [5, nil],
    "x(1) < x(nil)" => [nil],
    "x(2) + unknown" => nil,
    "tf.add_n([x(nil, 2), x(3, nil), x(nil, nil)])" => [3, 2],
    "tf.matmul(x(nil, 3), x(3, 5))" => [nil, 5],
    "tf.matmul(x(7, 1, 3, 2), x(4, 5, 3), transpose_a: true, transpose_b: true)" => [7, 4, 2, 5],
    "tf.reduce_sum(x(nil, 3, 4), -1)" => [nil, 3],
    "tf.reduce_sum(x(nil, 3, 4))" => [],
    "tf.reduce_mean(x(2, 3, 4), [0, -1], keepdims: true)" => [1, 3, 1],
    "tf.reduce_prod(x(2, 1), ints(nil), keepdims: true)" => [nil, 1],
    "tf.reduce_sum(x(2, 3), [])" => [2, 3],
    "tf.reduce_sum(x(2, 3), 2)" => nil,
    "tf.argmax(x(2, 3, 4), -1)" => [2, 3],
    "tf.argmin(x(2, 3, 4), dimension: 1)" => [2, 4],
    "tf.argmax(x(2, 3, 4), [2, 0])" => [3],
    "tf.argmax(x(2, 3))" => [3],
    "tf.top_k(x(nil, 9), 2)[1]" => [nil, 2],
    "tf.reshape(x(2, 6), [-1, 4])" => [3, 4],
    "tf.reshape(x(nil, 6), [-1, 2, 3])" => [nil, 2, 3],
    "tf.reshape(unknown, ints(2))" => [nil, nil],
    "a = x(nil, 2, 3); tf.reshape(a, [tf.shape(a)[0], tf.shape(a)[1] * tf.shape(a)[-1]])" => [nil, 6],
    "tf.zeros(tf.concat([[5], tf.shape(x(nil, 2, 3))[1..]], 0))" => [5, 2, 3],
    "tf.expand_dims(x(2, 3), -1)" => [2, 3, 1],
    "tf.squeeze(x(1, 3, 1))" => [3],
    "tf.squeeze(x(1, nil))" => nil,
    "tf.squeeze(x(nil, 1), axis: -1)" => [nil],
    "tf.transpose(x(nil, 2, 3), [2, 0, 1])" => [3, nil, 2],
    "tf.transpose(x(nil, 2))" => [2, nil],
    "tf.stack([x(nil, 3), x(4, 3)], axis: -1)" => [4, 3, 2],
    "tf.unstack(x(nil, 3, 2), axis: -1)[1]" => [nil, 3],
    "tf.concat([x(nil, 3), x(4, 2)], -1)" => [4, 5],
    "tf.concat([x(2, 3), unknown], 0)" => [nil, 3],
    "tf._op(:concat_v2, x(2, 3), x(4, 3), 0)" => [6, 3],
    "tf.split(x(nil, 8), 4, axis: 1)[3]" => [nil, 2],
    "tf.split(x(nil, 8), [3, -1], axis: -1)[1]" => [nil, 5],
    "tf.tile(x(nil, 2), [2, 3])" => [nil, 6],
    "tf.tile(x(2, 2), [1, 0])" => [2, 0],
    "tf.pad(x(nil, 100_000, 100_000), [[0, 0], [1, 2], [0, 1]])" => [nil, 100_003, 100_001],
    "tf.gather(x(5, 6, 7), ints(nil, 2), axis: -2)" => [5, nil, 2, 7],
    "tf.slice(x(5, 6), [1, 2], [2, -1])" => [2, 4],
    "tf.strided_slice(x(5, 6), [-1], [-9], [-2])" => [3, 6],
    "x(5, 6)[1..-2]" => [3, 6],
    "x(5, 6)[-1]" => [6],
    "tf.where(x(2, type: :boolean), x(nil, 3), x(nil, 3))" => [2, 3],
    "tf.cond(x(type: :boolean), x(2, 3), x(2, 4))" => [2, nil],
    "tf.cond(x(type: :boolean), x(2), x(2, 4))" => nil,
    "tf.range(2, 9, 3)" => [3],
    "tf.range(4)" => [4],
    "tf.range(-2, 0)" => [2],
    "tf.eye(2, num_columns: 3)" => [2, 3],
    "tf.constant([x(3), x(3)])" => [2, 3],
    "tf.group([x(2), x(2)])" => nil,
    "tf.dynamic_partition(x(5, 3), ints(5), 2)[0]" => [nil, 3],
    "tf.dynamic_stitch([ints(2), ints(1)], [x(2, 3), x(1, 3)])" => [nil, 3],
    "tf.nn.conv2d(x(nil, 5, 7, 3), x(3, 3, 3, 8), [1, 2, 2, 1], 'SAME')" => [nil, 3, 4, 8],
    "tf.nn.conv2d(x(1, 5, nil, 3), x(3, 3, 3, 8), [1, 2, 2, 1], 'VALID')" => [1, 2, nil, 8],
    "tf.nn.softmax_cross_entropy_with_logits(logits: x(nil, 4, 3), labels: x(nil, 4, 3))" => [nil, 4],
    "tf.control_dependencies([x(1)]) { tf.top_k(x(2, 9), 3)[0] }" => [2, 3]
  }.each do |source, dims|
    it("gives #{dims.inspect} for #{source}") { expect(instance_eval(source).shape.shape).to eq(dims) }
  end

  it "has a rule for every op" do
    expect(TensorStream::Evaluator::RustEvaluator.ops.keys.reject { |operation| TensorStreamRs::Inference.defines?(operation) }).to be_empty
  end

  it "infers again when an input is replaced" do
    node = tf.negate(x(2))
    node.set_input(0, x(3, 4).op)
    expect(node.shape.shape).to eq([3, 4])
  end

  it "broadcasts both sides in TensorShape.infer_shape" do
    expect(TensorStream::TensorShape.infer_shape([2, 1], [3])).to eq([2, 3])
  end

  it "builds the same nodes for what is computed from a variable as when its shape was unknown" do
    doubled = tf.variable(1.0) * 2
    expect([tf.shape(doubled), tf.rank(doubled), tf.reduce_sum(doubled)].map(&:operation)).to eq(%i[shape rank sum])
  end

  it "still folds the shape of a constant" do
    expect(tf.shape(tf.constant([[1], [2]]) + [1, 2, 3]).value).to eq([2, 3])
  end

  it "lets the Ruby evaluator give an empty result" do
    input = x(2, 3)
    expect(tf.session(:ruby_evaluator).run(input[1...1], feed_dict: {input => [[1, 2, 3]] * 2})).to eq([])
  end

  it "survives a checkpoint that changes a matrix's number of rows" do
    Dir.mktmpdir do |folder|
      tf.variable([[1.0], [2.0], [3.0]], name: "table")
      tf.session.tap { |session| session.run(tf.global_variables_initializer) }.then { |session| TensorStream::Train::Saver.new.save(session, folder) }
      tf.reset_default_graph
      table = tf.variable([[0.0], [0.0]], name: "table")
      doubled = table * 2
      fetches = [tf.shape(doubled), tf.reduce_mean(doubled)]
      TensorStream::Train::Saver.new.restore(tf.session, folder)
      %i[rust_evaluator ruby_evaluator].each { |evaluator| expect(tf.session(evaluator).run(*fetches, tf.shape(table))).to eq([[3, 1], 4.0, [3, 1]]) }
    end
  end
end
