# frozen_string_literal: true

RSpec.describe "TensorFlow 1's habits" do
  include_context "with files"

  def tf = TensorStream

  let(:x) { tf.placeholder(tf.float32, [nil, 3], "x") }
  let(:row) { [[1.0, 2.0, 3.0]] }

  describe "running" do
    it "takes feeds by position, with or without braces" do
      y, session = x * 2, tf.Session
      results = [session.run(y, {x => row}), session.run(y, x => row), session.run(y, {"x:0" => row}), y.run(feed_dict: {x => row}), y.eval(x => row), y.eval({x => row}, session)]
      expect(results).to all(eq([[2.0, 4.0, 6.0]]))
    end

    it "still takes a Hash of tensors as a further fetch" do
      expect(tf.session.run(tf.constant(1), {"two" => tf.constant(2)})).to eq([1, {"two" => 2}])
    end

    it "fetches ops, variables and renamed results by name, from the session's graph" do
      graph = tf.Graph.as_default do
        x
        weight = tf.variable_scope("layer") { tf.get_variable("w", [], initializer: tf.constant_initializer(2.0)) }
        tf.name_scope("out") { tf.nn.relu(tf.add(x, weight, "sum"), name: "active") }
        tf.global_variables_initializer.run
      end
      expect(tf.Session(graph:).run(["out/sum:0", {w: "layer/w:0"}, "out/active"], {"x:0" => row})).to eq([[[3.0, 4.0, 5.0]], {w: 2.0}, [[3.0, 4.0, 5.0]]])
      expect(graph.get_tensor_by_name("x:0")).to be(x.op)
      expect { tf.session.run("out/sum:0") }.to raise_error(TensorStream::ValueError, "a fetch names out/sum:0, which is not in the graph")
    end

    it "feeds a placeholder_with_default any value of its declared shape" do
      input = tf.placeholder_with_default([[0, 0]], [nil, 2])
      size = tf.shape(tf.zeros(tf.shape(input)))
      expect([size.eval, size.eval(input => [[1, 2]] * 3)]).to eq([[1, 2], [3, 2]])
    end

    it "waits for control dependencies in a no_op" do
      count = tf.Variable(0)
      step = tf.control_dependencies([count.assign_add(1)]) { tf.no_op }
      count.initializer.run
      expect([step.run, count.eval(tf.session)]).to eq([nil, 1])
    end

    it "gives nil for an unconnected gradient if asked" do
      expect(tf.gradients(x * 2, [tf.constant(1.0)], unconnected_gradients: "none")).to eq([nil])
    end

    it "stops gradients at a loop with back_prop: false" do
      start = tf.constant(1.0)
      expect(tf.gradients(tf.while_loop(->(a) { a < 4 }, ->(a) { a * 2 }, [start], back_prop: false), [start])[0].eval).to eq(0.0)
    end

    it "changes no row if scatter_update has a bad index, and none of a value that was fetched" do
      table = tf.Variable([1.0, 2.0])
      table.initializer.run
      before = table.eval(as: :tensor)
      expect { tf.scatter_update(table, [0, 2], [5.0, 6.0]).run }.to raise_error(/2 is outside/)
      expect([tf.scatter_update(table, [1], [7.0]).run, before.to_a]).to eq([[1.0, 7.0], [1.0, 2.0]])
    end
  end

  it "takes fetches by their keyword" do
    expect(tf.session.run(fetches: x * 2, feed_dict: {x => [[1, 2, 3]]})).to eq([[2.0, 4.0, 6.0]])
  end

  describe "a static shape" do
    it "is a list, with dimensions that work as Integers" do
      width = x.shape[1]
      expect([x.shape.to_a, x.get_shape.as_list]).to all(eq([nil, 3]))
      expect([width * 2, 2 + width, width * width, Array.new(width, 0), width.times.to_a, width == 3, "#{width} wide", width.value]).to eq([6, 5, 9, [0, 0, 0], [0, 1, 2], true, "3 wide", 3])
      expect([Math.sqrt(width + 1), Math.log(width) / Math.log(3), (1...width).to_a]).to eq([2.0, 1.0, [1, 2]])
      expect(tf.session.run(tf.constant(7) / width, width * tf.constant(0.5), tf.constant([5, 6, 7, 8])[width], tf.constant(3) == width)).to eq([2, 1.5, 8, true])
      expect(tf.get_variable("w", [width, 2]).shape.to_a).to eq([3, 2])
    end

    it "says so when a dimension is unknown" do
      expect(x.shape[0].value).to be_nil
      expect { x.shape[0] * 2 }.to raise_error(TensorStream::ValueError, /not known until the graph runs/)
    end

    it "can be set" do
      x.set_shape([2, nil])
      expect((x + 1).shape.to_a).to eq([2, 3])
      expect { x.set_shape([2, 4]) }.to raise_error(TensorStream::ValueError, /has shape \[2, 3\], not \[2, 4\]/)
    end

    {
      "x + tf.ones([2])" => "do not broadcast", "x < tf.ones([4, 2])" => "do not broadcast", "tf.matmul(x, tf.ones([4, 2]))" => "inner lengths",
      "tf.matmul(x, tf.ones([3]))" => "rank 2", "tf.concat([x, tf.ones([1, 2])], 0)" => "differ outside axis 0", "tf.concat([x, x], 2)" => "out of range",
      "tf.stack([x, tf.ones([1, 2])])" => "shapes differ", "tf.reshape(tf.ones([2, 3]), [-1, 4])" => "6 elements", "tf.transpose(x, [0, 2, 1])" => "not an order",
      "tf.squeeze(x, [1])" => "not of length 1", "tf.nn.bias_add(x, [1.0, 2.0])" => "bias", "tf.where(x > 0, x, tf.ones([2]))" => "do not broadcast",
      "tf.nn.conv2d(tf.ones([1, 4, 4, 3]), tf.ones([2, 2, 1, 8]), [1, 1, 1, 1], 'SAME')" => "channels", "tf.variable([1.0, 2.0]).assign([1.0])" => "has shape [2]",
      "x[0, 0, 0]" => "too many", "x[0.., 3]" => "outside an axis", "x[0, 1.5]" => "an index must be", "tf.tensordot(x, tf.ones([2, 2]), 1)" => "contracted",
      "tf.boolean_mask(x, [[true]])" => "does not suit", "tf.random_crop(x, [1, 4])" => "cannot crop", "tf.placeholder_with_default(x, [2])" => "the default has shape",
      "tf.nn.dropout(x, rate: 1.0)" => "rate must be", "tf.scatter_add(tf.variable([1.0]), [0], [1.0, 2.0])" => "the updates must have shape [1]"
    }.each do |source, problem|
      it "refuses #{source} when it is built" do
        expect { instance_eval(source) }.to raise_error(TensorStream::ValueError, a_string_including(problem))
      end
    end

    it "is not held against an op of the user's own, whose shape is a guess" do
      TensorStream::Evaluator::RubyEvaluator.register_op(:total) { |_context, _node, (values)| values.sum }
      expect((tf._op(:total, [1.0, 2.0]) + [1.0, 2.0, 3.0]).eval).to eq([4.0, 5.0, 6.0])
    ensure
      TensorStream::Evaluator::RubyEvaluator.ops.delete(:total)
    end
  end

  describe "scopes and collections" do
    it "shares variables after reuse_variables and under AUTO_REUSE, with no warning" do
      names = []
      expect do
        tf.variable_scope("a") { |scope| names.push(tf.get_variable("w", [1]), scope.reuse_variables, tf.get_variable("w")) }
        2.times { tf.variable_scope("b", reuse: tf::AUTO_REUSE) { tf.variable_scope("c") { names << tf.get_variable("w", [1]) } } }
      end.not_to output.to_stderr
      expect(names.compact.map(&:name)).to eq(%w[a/w a/w b/c/w b/c/w])
      expect([tf.global_variables.size, tf.trainable_variables("b").size]).to eq([2, 1])
    end

    it "forgets reuse_variables on the outermost scope at a reset" do
      tf.get_variable_scope.reuse_variables
      expect { tf.reset_default_graph }.to change { tf.get_variable_scope.reuse }.from(true).to(nil)
    end

    it "collects any value, and has the standard collections empty" do
      tf.add_to_collection("decay", x)
      expect([tf.get_collection("decay").map(&:name), tf.get_collection(tf::GraphKeys::UPDATE_OPS)]).to eq([["x"], []])
    end

    it "makes the global step once" do
      expect(tf.train.get_or_create_global_step).to be(tf.train.get_or_create_global_step)
    end
  end

  describe "a saver" do
    let(:session) { tf.session }
    let!(:weight) { tf.Variable(0.0, name: "w") }

    def save_steps(saver, path, steps) = steps.each { |step| session.run(weight.assign(step)) && saver.save(session, path, step) }

    it "keeps the last max_to_keep of its own checkpoints, and by default all" do
      save_steps(tf.train.Saver, scratch("run"), 1..3)
      save_steps(tf.train.Saver(max_to_keep: 2), scratch("run"), [4, 5, 6, 6, 7])
      expect(Dir.children(scratch("run")).filter_map { |name| name[/\d/] }.sort).to eq(%w[1 2 3 6 7])
    end

    it "finds the latest checkpoint under a prefix, and a step by TensorFlow's name" do
      saver = tf.train.Saver
      expect(tf.train.latest_checkpoint(scratch("run"))).to be_nil
      save_steps(saver, scratch("run/model.ckpt"), [10, 20])
      paths = [scratch("run/model.ckpt-10"), tf.train.latest_checkpoint(scratch("run"))]
      expect(paths.map { |path| saver.restore(session, path, strict: true) || weight.eval }).to eq([10.0, 20.0])
    end
  end

  describe "in irb" do
    it "shows a session, a graph, an optimizer and a saver in one line each" do
      optimizer = tf.train.AdamOptimizer(0.01)
      optimizer.minimize(tf.reduce_sum(x * tf.Variable(1.0)))
      expect([tf.session(:rust_evaluator), tf.get_default_graph, optimizer, tf.train.Saver].map(&:inspect)).to match [
        "#<TensorStream::Session RustEvaluator>", /\A#<TensorStream::Graph \d+ nodes, 5 variables>\z/,
        "#<TensorStream::Train::AdamOptimizer Adam, learning rate 0.01>", "#<TensorStream::Train::Saver 5 variables>"
      ]
      expect { optimizer.minimise }.to raise_error(NoMethodError) { |error| expect(error.message.lines.first.size).to be < 200 }
    end

    it "names the operands of a formula, and bounds its length" do
      weight = tf.Variable(1.0, name: "w")
      expect(tf.sigmoid(x * weight + 2).to_math).to eq("sigmoid(((x * w) + 2.0))")
      expect(weight.to_math).to eq("w")
      expect(60.times.reduce(x) { |y, _| y + y }.to_math.size).to be < 5000
    end

    it "refuses an empty var_list" do
      expect { tf.train.AdamOptimizer.minimize(x, var_list: []) }.to raise_error(TensorStream::ValueError, /var_list is empty/)
    end
  end
end
