# frozen_string_literal: true

RSpec.describe "TensorFlow 1's habits" do
  include Graphs

  include_context "with files"

  let(:x) { tf.placeholder(tf.float32, [nil, 3], "x") }
  let(:row) { [[1.0, 2.0, 3.0]] }

  describe "feeding" do
    let!(:y) { x * 2 }
    let(:session) { tf.Session }
    let(:doubled) { [[2.0, 4.0, 6.0]] }

    it "takes feeds by position in Session#run, with or without braces" do
      expect(session.run(y, {x => row})).to eq(doubled)
      expect(session.run(y, x => row)).to eq(doubled)
      expect(session.run(y, {"x:0" => row})).to eq(doubled)
    end

    it "takes feeds in a tensor's run and eval" do
      expect(y.run(feed_dict: {x => row})).to eq(doubled)
      expect(y.eval(x => row)).to eq(doubled)
      expect(y.eval({x => row}, session)).to eq(doubled)
    end

    it "takes fetches by their keyword" do
      expect(session.run(fetches: y, feed_dict: {x => [[1, 2, 3]]})).to eq(doubled)
    end

    it "takes a Hash of tensors as a further fetch, and not as feeds" do
      expect(session.run(c(1), {"two" => c(2)})).to eq([1, {"two" => 2}])
    end

    it "feeds a placeholder_with_default any value of its declared shape" do
      input = tf.placeholder_with_default([[0, 0]], [nil, 2])
      shape = tf.shape(tf.zeros(tf.shape(input)))

      expect(shape.eval).to eq([1, 2])
      expect(shape.eval(input => [[1, 2]] * 3)).to eq([3, 2])
    end
  end

  describe "fetching by name" do
    let!(:graph) do
      tf.Graph.as_default do
        input = x
        weight = tf.variable_scope("layer") { tf.get_variable("w", [], initializer: tf.constant_initializer(2.0)) }
        tf.name_scope("out") { tf.nn.relu(tf.add(input, weight, "sum"), name: "active") }
        tf.global_variables_initializer.run
      end
    end
    let(:session) { tf.Session(graph:) }

    it "finds ops and renamed results in the session's graph" do
      results = session.run(["out/sum:0", "out/active"], {"x:0" => row})

      expect(results).to eq([[[3.0, 4.0, 5.0]]] * 2)
    end

    it "finds a variable, also within a Hash" do
      expect(session.run([{w: "layer/w:0"}])).to eq([{w: 2.0}])
    end

    it "has get_tensor_by_name" do
      expect(graph.get_tensor_by_name("x:0")).to be(x.op)
    end

    it "looks in no other graph" do
      expect { tf.session.run("out/sum:0") }.to raise_value_error("a fetch names out/sum:0, which is not in the graph")
    end
  end

  describe "running" do
    it "waits for control dependencies in a no_op" do
      count = tf.Variable(0)
      step = tf.control_dependencies([count.assign_add(1)]) { tf.no_op }
      count.initializer.run

      expect(step.run).to be_nil
      expect(count.eval(tf.session)).to eq(1)
    end

    it "gives nil for an unconnected gradient if asked" do
      expect(tf.gradients(x * 2, [c(1.0)], unconnected_gradients: "none")).to contain_exactly(be_nil)
    end

    it "stops gradients at a loop with back_prop: false" do
      start = c(1.0)
      result = tf.while_loop(->(a) { a < 4 }, ->(a) { a * 2 }, [start], back_prop: false)

      expect(grad(result, start).eval).to eq(0.0)
    end
  end

  describe "scatter_update" do
    let!(:table) { tf.Variable([1.0, 2.0]) }

    before { table.initializer.run }

    it "changes no row if it has a bad index" do
      expect { tf.scatter_update(table, [0, 2], [5.0, 6.0]).run }.to be_refused(/2 is outside/)
      expect(table.eval).to eq([1.0, 2.0])
    end

    it "does not change a value that was fetched" do
      fetched = table.eval(as: :tensor)

      expect(tf.scatter_update(table, [1], [7.0]).run).to eq([1.0, 7.0])
      expect(fetched.to_a).to eq([1.0, 2.0])
    end
  end

  describe "a static shape" do
    it "is a list" do
      expect(x.shape.to_a).to eq([nil, 3])
      expect(x.get_shape.as_list).to eq([nil, 3])
    end

    it "can be set" do
      x.set_shape([2, nil])

      expect((x + 1).shape.to_a).to eq([2, 3])
      expect { x.set_shape([2, 4]) }.to raise_value_error(/has shape \[2, 3\], not \[2, 4\]/)
    end

    it "is not held against an op of the user's own, whose shape is a guess" do
      TensorStream::Evaluator::RubyEvaluator.register_op(:total) { |_context, _node, (values)| values.sum }

      expect((op(:total, [1.0, 2.0]) + [1.0, 2.0, 3.0]).eval).to eq([4.0, 5.0, 6.0])
    ensure
      TensorStream::Evaluator::RubyEvaluator.ops.delete(:total)
    end
  end

  describe "a dimension" do
    let(:width) { x.shape[1] }

    it "has a value, which it equals and prints as" do
      expect(width.value).to eq(3)
      expect(width == 3).to be(true)
      expect("#{width} wide").to eq("3 wide")
    end

    it "works in arithmetic" do
      expect(width * 2).to eq(6)
      expect(2 + width).to eq(5)
      expect(width * width).to eq(9)
      expect(Math.sqrt(width + 1)).to eq(2.0)
      expect(Math.log(width)).to eq(Math.log(3))
    end

    it "works as a count" do
      expect(Array.new(width, 0)).to eq([0, 0, 0])
      expect(width.times.to_a).to eq([0, 1, 2])
      expect((1...width).to_a).to eq([1, 2])
    end

    it "works beside a tensor" do
      expect(evaluate(c(7) / width)).to eq(2)
      expect(evaluate(width * c(0.5))).to eq(1.5)
      expect(evaluate(c([5, 6, 7, 8])[width])).to eq(8)
      expect(evaluate(c(3) == width)).to be(true)
    end

    it "works in a shape" do
      expect(tf.get_variable("w", [width, 2]).shape.to_a).to eq([3, 2])
    end

    it "says so when it is unknown" do
      expect(x.shape[0].value).to be_nil
      expect { x.shape[0] * 2 }.to raise_value_error(/not known until the graph runs/)
    end
  end

  describe "building refuses" do
    def complain_of(problem) = raise_value_error(a_string_including(problem))

    it "operands that do not broadcast" do
      expect { x + tf.ones([2]) }.to complain_of("do not broadcast")
      expect { x < tf.ones([4, 2]) }.to complain_of("do not broadcast")
      expect { tf.where(x > 0, x, tf.ones([2])) }.to complain_of("do not broadcast")
    end

    it "factors that do not fit" do
      expect { tf.matmul(x, tf.ones([4, 2])) }.to complain_of("inner lengths")
      expect { tf.matmul(x, tf.ones([3])) }.to complain_of("rank 2")
      expect { tf.tensordot(x, tf.ones([2, 2]), 1) }.to complain_of("contracted")
    end

    it "a bias or a filter of another width" do
      expect { tf.nn.bias_add(x, [1.0, 2.0]) }.to complain_of("bias")
      expect { tf.nn.conv2d(tf.ones([1, 4, 4, 3]), tf.ones([2, 2, 1, 8]), [1, 1, 1, 1], "SAME") }
        .to complain_of("channels")
    end

    it "parts that cannot be joined" do
      expect { tf.concat([x, tf.ones([1, 2])], 0) }.to complain_of("differ outside axis 0")
      expect { tf.concat([x, x], 2) }.to complain_of("out of range")
      expect { tf.stack([x, tf.ones([1, 2])]) }.to complain_of("shapes differ")
    end

    it "a layout that the tensor cannot take" do
      expect { tf.reshape(tf.ones([2, 3]), [-1, 4]) }.to complain_of("6 elements")
      expect { tf.transpose(x, [0, 2, 1]) }.to complain_of("not an order")
      expect { tf.squeeze(x, [1]) }.to complain_of("not of length 1")
    end

    it "a bad index" do
      expect { x[0, 0, 0] }.to complain_of("too many")
      expect { x[0.., 3] }.to complain_of("outside an axis")
      expect { x[0, 1.5] }.to complain_of("an index must be")
    end

    it "a mask or a crop that does not fit" do
      expect { tf.boolean_mask(x, [[true]]) }.to complain_of("does not suit")
      expect { tf.random_crop(x, [1, 4]) }.to complain_of("cannot crop")
    end

    it "an update of another shape" do
      expect { tf.variable([1.0, 2.0]).assign([1.0]) }.to complain_of("has shape [2]")
      expect { tf.scatter_add(tf.variable([1.0]), [0], [1.0, 2.0]) }.to complain_of("the updates must have shape [1]")
    end

    it "a default of another shape" do
      expect { tf.placeholder_with_default(x, [2]) }.to complain_of("the default has shape")
    end

    it "a dropout rate of 1" do
      expect { tf.nn.dropout(x, rate: 1.0) }.to complain_of("rate must be")
    end
  end

  describe "scopes and collections" do
    let(:names) { [] }

    def share_by_reuse_variables
      tf.variable_scope("a") do |scope|
        names << tf.get_variable("w", [1]).name
        scope.reuse_variables
        names << tf.get_variable("w").name
      end
    end

    def share_by_auto_reuse
      2.times do
        tf.variable_scope("b", reuse: tf::AUTO_REUSE) do
          tf.variable_scope("c") { names << tf.get_variable("w", [1]).name }
        end
      end
    end

    it "shares variables after reuse_variables and under AUTO_REUSE, with no warning" do
      expect { share_by_reuse_variables }.not_to output.to_stderr
      expect { share_by_auto_reuse }.not_to output.to_stderr

      expect(names).to eq(%w[a/w a/w b/c/w b/c/w])
      expect(tf.global_variables.size).to eq(2)
      expect(tf.trainable_variables("b").size).to eq(1)
    end

    it "forgets reuse_variables on the outermost scope at a reset" do
      tf.get_variable_scope.reuse_variables

      expect { tf.reset_default_graph }.to change { tf.get_variable_scope.reuse }.from(true).to(nil)
    end

    it "collects any value" do
      tf.add_to_collection("decay", x)

      expect(tf.get_collection("decay").map(&:name)).to eq(["x"])
    end

    it "has the standard collections empty" do
      expect(tf.get_collection(tf::GraphKeys::UPDATE_OPS)).to eq([])
    end

    it "makes the global step once" do
      expect(tf.train.get_or_create_global_step).to be(tf.train.get_or_create_global_step)
    end
  end

  describe "a saver" do
    let(:session) { tf.session }
    let!(:weight) { tf.Variable(0.0, name: "w") }

    # In each checkpoint, the weight is the number of the step.
    def save_steps(saver, path, steps)
      steps.each do |step|
        session.run(weight.assign(step))
        saver.save(session, path, step)
      end
    end

    it "keeps the last max_to_keep of its own checkpoints, and by default all" do
      save_steps(tf.train.Saver, scratch("run"), 1..3)
      save_steps(tf.train.Saver(max_to_keep: 2), scratch("run"), [4, 5, 6, 6, 7])
      kept_steps = Dir.children(scratch("run")).filter_map { |name| name[/\d/] }

      expect(kept_steps).to match_array(%w[1 2 3 6 7])
    end

    it "has no latest checkpoint in a missing folder" do
      expect(tf.train.latest_checkpoint(scratch("run"))).to be_nil
    end

    it "finds a step by TensorFlow's name, and the latest checkpoint under a prefix" do
      saver = tf.train.Saver
      save_steps(saver, scratch("run/model.ckpt"), [10, 20])

      saver.restore(session, scratch("run/model.ckpt-10"), strict: true)
      expect(weight.eval).to eq(10.0)

      saver.restore(session, tf.train.latest_checkpoint(scratch("run")), strict: true)
      expect(weight.eval).to eq(20.0)
    end
  end

  describe "in irb" do
    it "shows a session, a graph, an optimizer and a saver in one line each" do
      optimizer = tf.train.AdamOptimizer(0.01)
      optimizer.minimize(tf.reduce_sum(x * tf.Variable(1.0)))

      expect(tf.session(:rust_evaluator).inspect).to eq("#<TensorStream::Session RustEvaluator>")
      expect(tf.get_default_graph.inspect).to match(/\A#<TensorStream::Graph \d+ nodes, 5 variables>\z/)
      expect(optimizer.inspect).to eq("#<TensorStream::Train::AdamOptimizer Adam, learning rate 0.01>")
      expect(tf.train.Saver.inspect).to eq("#<TensorStream::Train::Saver 5 variables>")
    end

    it "keeps the error of a mistyped method short" do
      optimizer = tf.train.AdamOptimizer(0.01)
      optimizer.minimize(tf.reduce_sum(x * tf.Variable(1.0)))

      expect { optimizer.minimise }.to raise_error(NoMethodError) do |error|
        expect(error.message.lines.first.size).to be < 200
      end
    end

    it "names the operands of a formula" do
      weight = tf.Variable(1.0, name: "w")

      expect(tf.sigmoid(x * weight + 2).to_math).to eq("sigmoid(((x * w) + 2.0))")
      expect(weight.to_math).to eq("w")
    end

    it "bounds the length of a formula" do
      doubled_often = 60.times.reduce(x) { |y, _| y + y }

      expect(doubled_often.to_math.size).to be < 5000
    end

    it "refuses an empty var_list" do
      expect { tf.train.AdamOptimizer.minimize(x, var_list: []) }.to raise_value_error(/var_list is empty/)
    end
  end
end
