# frozen_string_literal: true

RSpec.describe "backpropagation", numerics: :tensorflow do
  let(:ts) { TensorStream }
  let(:graph) { ts.get_default_graph }

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on #{evaluator}" do
      let(:session) { ts.session(evaluator) }

      def gradients(...) = session.run(ts.gradients(...))

      it "sums over several results, and gives zeros for a source that none uses" do
        x, unused = ts.constant(3.0), ts.constant([1.0, 2.0])

        expect(gradients([x * x, x * 5], [x, unused, x])).to eq([11.0, [0.0, 0.0], 11.0])
      end

      it "differentiates with respect to a node and to what feeds it" do
        x = ts.constant(3.0)
        middle = x * x

        expect(gradients(middle * 2 + x, [middle, x])).to eq([2.0, 13.0])
        expect(gradients(middle * 2 + x, [middle, x], stop_gradients: [middle])).to eq([2.0, 1.0])
        expect(gradients(ts.stop_gradient(middle) * x, [x])).to eq([9.0])
      end

      it "counts piecewise-constant ops as zero" do
        x = ts.constant([1.5, -2.25])
        steps = [x.floor, x.ceil, x.round, ts.sign(x), ts.zeros_like(x), x.cast(:int32).cast(:float32), (x > 0).cast(:float32)]

        expect(gradients(ts.add_n([x, *steps]), [x])).to eq([[1.0, 1.0]])
      end

      it "adds up the readings of a reused variable, and updates it once" do
        first, second = [nil, true].map do |reuse|
          ts.variable_scope("shared", reuse: reuse) { ts.get_variable("w", shape: [], initializer: ts.ones_initializer) }
        end
        train = TensorStream::Train::GradientDescentOptimizer.new(0.5).minimize(first * 2 + second * 3)
        session.run(ts.global_variables_initializer)
        session.run(train)

        expect(session.run(first)).to eq(-1.5)
      end

      it "trains an embedding table" do
        table = ts.variable([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
        train = TensorStream::Train::GradientDescentOptimizer.new(0.5).minimize(ts.nn.embedding_lookup(table, [2, 0, 2]))
        session.run(ts.global_variables_initializer)
        session.run(train)

        expect(session.run(table)).to eq([[0.5, 0.5], [2.0, 2.0], [2.0, 2.0]])
      end

      it "lets a failed assertion block training" do
        weight, limit = ts.variable(1.0), ts.placeholder(:int32)
        optimizer = TensorStream::Train::GradientDescentOptimizer.new(0.5)
        check = ts.assert_equal(limit, 1)
        guarded_loss = optimizer.minimize(ts.control_dependencies([check]) { weight + 1 })
        loss = weight + 1
        guarded_step = ts.control_dependencies([check]) { optimizer.minimize(loss) }
        session.run(ts.global_variables_initializer)

        [guarded_loss, guarded_step].each do |train|
          expect { session.run(train, feed_dict: {limit => 2}) }.to raise_error(TensorStream::InvalidArgumentError)
        end
        expect(session.run(weight)).to eq(1.0)
      end

      it "does not rely on a declared length, which a checkpoint may contradict" do
        rows = ts.variable([[1.0, 1.0]]).tap { |variable| variable.op.shape = TensorStreamRs::Inference::ProvisionalShape.new([2, 2]) }
        gradient = ts.gradients(rows * [[1.0, 2.0], [3.0, 4.0]], [rows])
        session.run(ts.global_variables_initializer)

        expect(session.run(gradient)).to eq([[[4.0, 6.0]]])
      end

      describe "through branches" do
        let(:x) { ts.placeholder(:float32) }

        def slopes(result, *values) = values.map { |value| session.run(ts.gradients(result, [x])[0], feed_dict: {x => value}) }

        it "lets no NaN out of an untaken branch" do
          expect(slopes(ts.cond(x > 0, ts.sqrt(x), x * 3), 4.0, 0.0)).to eq([0.25, 3.0])
        end

        it "runs nothing of an untaken branch" do
          risky = ts.check_numerics(ts.reciprocal(x), "taken") * x * x

          expect(slopes(ts.cond(ts.equal(x, 0), x * 3, risky), 0.0, 2.0)).to eq([3.0, 1.0])
        end

        it "runs a node that two conds share only if one of them takes it" do
          root = ts.sqrt(x)
          result = ts.cond(x > 10, root * 8, x) + ts.cond(x > 1, root * 4, x)

          expect(slopes(result, -1.0, 0.0, 4.0, 16.0)).to eq([2.0, 2.0, 2.0, 1.5])
        end

        it "keeps an untaken use of a node apart from its other uses" do
          shared = x * 2

          expect(slopes(ts.cond(x > 0, ts.sqrt(shared), x) + shared, 0.0, 2.0)).to eq([3.0, 2.5])
        end

        it "does not test an inner predicate unless its outer branch is taken" do
          inner = ts.cond(ts.check_numerics(ts.reciprocal(x), "tested") > 1, x * 2, x * 3)

          expect(slopes(ts.cond(x > 0, inner, x * 5), 0.0, 0.5, 2.0)).to eq([5.0, 2.0, 3.0])
        end
      end
    end
  end

  it "gives each gradient the type of its source" do
    sources = %i[float16 float32 float64].map { |type| ts.constant([0.5, 1.5], dtype: type) }
    half, single, double = sources
    loss = ts.reduce_mean(ts.tanh(half * 2.5)).cast(:float64) + ts.reduce_sum(single * double)
    gradients = ts.gradients(loss, sources)

    expect(gradients.map(&:data_type)).to eq(%i[float16 float32 float64])
    expect(ts.session.run(gradients, as: :tensor).map(&:dtype)).to eq(%i[float16 float32 float64])
  end

  it "attributes a gradient to the line that built its op" do
    x = ts.constant(1.0)
    wave = ts.sin(x)

    expect(ts.gradients(wave, [x]).first.user_line).to eq("#{__FILE__}:#{__LINE__ - 2}")
  end

  it "raises for an op with no rule, and names it" do
    x = ts.variable(1.0)

    expect { ts.gradients(ts._op(:mystery, x), [x]) }.to raise_error(TensorStream::NotImplementedError, /mystery has no gradient/)
    expect { ts.gradients(x.assign(x * 2), [x]) }.to raise_error(TensorStream::NotImplementedError, /assign has no gradient/)
  end

  it "refuses what is no tensor, or is of another graph" do
    x = ts.constant(1.0)
    stranger = nil
    ts.graph.as_default { stranger = ts.constant(1.0) }

    expect { ts.gradients(x, [2.0]) }.to raise_error(TensorStream::ValueError, /xs must hold tensors, not Float/)
    expect { ts.gradients(x, [stranger]) }.to raise_error(TensorStream::ValueError, /another graph/)
  end

  it "honours a rule given to OpMaker.define_operation" do
    TensorStream::Evaluator::RubyEvaluator.register_op(:spec_cube) { |_context, _node, (x)| x**3 }
    TensorStream::OpMaker.define_operation(:spec_cube) do |op|
      op.exclude!
      op.define_gradient { |grad, _node, (x)| grad * ts.square(x) * 3 }
    end
    x = ts.constant(2.0)

    expect(TensorStreamRs::Gradients.status(:spec_cube)).to be(:differentiable)
    expect(ts.session.run(ts.gradients(ts._op(:spec_cube, x), [x]))).to eq([12.0])
  ensure
    TensorStream::Evaluator::RubyEvaluator.ops.delete(:spec_cube)
  end

  describe "its size" do
    def added_nodes
      result, source = yield
      before = graph.nodes.size
      ts.gradients(result, [source])
      graph.nodes.size - before
    end

    {
      "paths that fork and join" => ->(value, _) { value * ts.sin(value) },
      "conds in a row" => ->(value, x) { ts.cond(value > 0, value * x, ts.sin(value)) },
      "nested conds" => ->(value, x) { ts.cond(x > 0, value * x, x) },
      "conds that share a branch" => ->(value, x) { ts.cond(x > 0, value, x) + ts.cond(x > 1, value, x) }
    }.each do |label, step|
      it "is linear for #{label}" do
        small, large = [20, 200].map do |depth|
          x = ts.placeholder(:float32)
          added_nodes { [depth.times.reduce(x) { |value, _| instance_exec(value, x, &step) }, x] }
        end

        expect(large).to be < small * 11
      end
    end
  end

  it "builds, differentiates and runs a chain of 100,000 ops inside a Fiber" do
    results = Fiber.new do
      x = ts.placeholder(:float64)
      chain = 50_000.times.reduce(x) { |value, _| -(value + x) }
      ts.session.run([chain, *ts.gradients(chain, [x])], feed_dict: {x => 3.0})
    end.resume

    expect(results).to eq([3.0, 1.0])
  end
end
