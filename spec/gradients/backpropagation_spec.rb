# frozen_string_literal: true

RSpec.describe "backpropagation", numerics: :tensorflow do
  include Graphs

  let(:descent) { TensorStream::Train::GradientDescentOptimizer.new(0.5) }

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on #{evaluator}" do
      let(:session) { tf.session(evaluator) }

      def gradients(...) = session.run(tf.gradients(...))

      def initialize_variables = session.run(tf.global_variables_initializer)

      it "sums over several results, and gives zeros for a source that none uses" do
        x = c(3.0)
        unused = c([1.0, 2.0])

        expect(gradients([x * x, x * 5], [x, unused, x])).to eq([11.0, [0.0, 0.0], 11.0])
      end

      it "differentiates with respect to a node and to what feeds it" do
        x = c(3.0)
        middle = x * x

        expect(gradients(middle * 2 + x, [middle, x])).to eq([2.0, 13.0])
      end

      it "stops at stop_gradients: and at stop_gradient" do
        x = c(3.0)
        middle = x * x

        expect(gradients(middle * 2 + x, [middle, x], stop_gradients: [middle])).to eq([2.0, 1.0])
        expect(gradients(tf.stop_gradient(middle) * x, [x])).to eq([9.0])
      end

      it "counts piecewise-constant ops as zero" do
        x = c([1.5, -2.25])
        staircases = [
          x.floor, x.ceil, x.round, tf.sign(x), tf.zeros_like(x), x.cast(:int32).cast(:float32), (x > 0).cast(:float32)
        ]

        expect(gradients(tf.add_n([x, *staircases]), [x])).to eq([[1.0, 1.0]])
      end

      it "adds up the readings of a reused variable, and updates it once" do
        first, second = [nil, true].map do |reuse|
          tf.variable_scope("shared", reuse:) { tf.get_variable("w", shape: [], initializer: tf.ones_initializer) }
        end
        train = descent.minimize(first * 2 + second * 3)
        initialize_variables
        session.run(train)

        expect(session.run(first)).to eq(1 - 0.5 * (2 + 3))
      end

      it "trains an embedding table" do
        table = tf.variable([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
        train = descent.minimize(tf.nn.embedding_lookup(table, [2, 0, 2]))
        initialize_variables
        session.run(train)

        expect(session.run(table)).to eq([[0.5, 0.5], [2.0, 2.0], [2.0, 2.0]])
      end

      describe "with a failed assertion" do
        let!(:weight) { tf.variable(1.0) }
        let(:limit) { tf.placeholder(:int32) }
        let(:check) { tf.assert_equal(limit, 1) }

        def expect_to_be_blocked(train)
          initialize_variables
          expect { session.run(train, feed_dict: {limit => 2}) }.to raise_error(TensorStream::InvalidArgumentError)
          expect(session.run(weight)).to eq(1.0)
        end

        it "does not train if it guards the loss" do
          loss = tf.control_dependencies([check]) { weight + 1 }
          expect_to_be_blocked(descent.minimize(loss))
        end

        it "does not train if it guards the step" do
          loss = weight + 1
          expect_to_be_blocked(tf.control_dependencies([check]) { descent.minimize(loss) })
        end
      end

      it "does not rely on a declared length, which a checkpoint may contradict" do
        rows = tf.variable([[1.0, 1.0]])
        rows.op.shape = TensorStreamRs::Inference::ProvisionalShape.new([2, 2])
        gradient = grad(rows * [[1.0, 2.0], [3.0, 4.0]], rows)
        initialize_variables

        expect(session.run(gradient)).to eq([[4.0, 6.0]])
      end

      describe "through branches" do
        let(:x) { tf.placeholder(:float32) }

        def slope(result, at:) = session.run(grad(result, x), feed_dict: {x => at})

        it "lets no NaN out of an untaken branch" do
          result = tf.cond(x > 0, tf.sqrt(x), x * 3)

          expect(slope(result, at: 4.0)).to eq(0.25)
          expect(slope(result, at: 0.0)).to eq(3.0)
        end

        it "runs nothing of an untaken branch" do
          fails_at_zero = tf.check_numerics(tf.reciprocal(x), "taken") * x * x
          result = tf.cond(tf.equal(x, 0), x * 3, fails_at_zero)

          expect(slope(result, at: 0.0)).to eq(3.0)
          expect(slope(result, at: 2.0)).to eq(1.0)
        end

        it "runs a node that two conds share only if one of them takes it" do
          root = tf.sqrt(x)
          result = tf.cond(x > 10, root * 8, x) + tf.cond(x > 1, root * 4, x)

          expect(slope(result, at: -1.0)).to eq(2.0)
          expect(slope(result, at: 0.0)).to eq(2.0)
          expect(slope(result, at: 4.0)).to eq(2.0)
          expect(slope(result, at: 16.0)).to eq(1.5)
        end

        it "keeps an untaken use of a node apart from its other uses" do
          shared = x * 2
          result = tf.cond(x > 0, tf.sqrt(shared), x) + shared

          expect(slope(result, at: 0.0)).to eq(3.0)
          expect(slope(result, at: 2.0)).to eq(2.5)
        end

        it "does not test an inner predicate unless its outer branch is taken" do
          inner = tf.cond(tf.check_numerics(tf.reciprocal(x), "tested") > 1, x * 2, x * 3)
          result = tf.cond(x > 0, inner, x * 5)

          expect(slope(result, at: 0.0)).to eq(5.0)
          expect(slope(result, at: 0.5)).to eq(2.0)
          expect(slope(result, at: 2.0)).to eq(3.0)
        end
      end
    end
  end

  it "gives each gradient the type of its source" do
    types = %i[float16 float32 float64]
    half, single, double = types.map { |dtype| c([0.5, 1.5], dtype:) }
    loss = tf.reduce_mean(tf.tanh(half * 2.5)).cast(:float64) + tf.reduce_sum(single * double)
    gradients = tf.gradients(loss, [half, single, double])

    expect(gradients.map(&:data_type)).to eq(types)
    expect(evaluate(gradients, as: :tensor).map(&:dtype)).to eq(types)
  end

  it "attributes a gradient to the line that built its op" do
    x = c(1.0)
    line = "#{__FILE__}:#{__LINE__ + 1}"
    wave = tf.sin(x)

    expect(grad(wave, x).user_line).to eq(line)
  end

  it "raises for an op with no rule, and names it" do
    x = tf.variable(1.0)

    expect { grad(op(:mystery, x), x) }.to raise_error(TensorStream::NotImplementedError, /mystery has no gradient/)
    expect { grad(x.assign(x * 2), x) }.to raise_error(TensorStream::NotImplementedError, /assign has no gradient/)
  end

  it "refuses a source that is no tensor" do
    expect { grad(c(1.0), 2.0) }.to raise_value_error(/xs must hold tensors, not Float/)
  end

  it "refuses a source of another graph" do
    stranger = in_another_graph { c(1.0) }

    expect { grad(c(1.0), stranger) }.to raise_value_error(/another graph/)
  end

  it "honours a rule given to OpMaker.define_operation" do
    TensorStream::Evaluator::RubyEvaluator.register_op(:spec_cube) { |_context, _node, (x)| x**3 }
    TensorStream::OpMaker.define_operation(:spec_cube) do |definition|
      definition.exclude!
      definition.define_gradient { |upstream, _node, (x)| upstream * TensorStream.square(x) * 3 }
    end
    x = c(2.0)

    expect(TensorStreamRs::Gradients.status(:spec_cube)).to be(:differentiable)
    expect(evaluate(grad(op(:spec_cube, x), x))).to eq(12.0)
  ensure
    TensorStream::Evaluator::RubyEvaluator.ops.delete(:spec_cube)
  end

  describe "its size" do
    # How many nodes the gradient of a chain adds. Each link is built from the one before it, and from the source.
    def gradient_size(depth, link)
      x = tf.placeholder(:float32)
      chain = depth.times.reduce(x) { |value, _| instance_exec(value, x, &link) }
      before = tf.get_default_graph.nodes.size
      grad(chain, x)
      tf.get_default_graph.nodes.size - before
    end

    {
      "paths that fork and join" => ->(value, _) { value * tf.sin(value) },
      "conds in a row" => ->(value, x) { tf.cond(value > 0, value * x, tf.sin(value)) },
      "nested conds" => ->(value, x) { tf.cond(x > 0, value * x, x) },
      "conds that share a branch" => ->(value, x) { tf.cond(x > 0, value, x) + tf.cond(x > 1, value, x) }
    }.each do |label, link|
      it "is linear for #{label}" do
        expect(gradient_size(200, link)).to be < gradient_size(20, link) * 11
      end
    end
  end

  it "builds, differentiates and runs a chain of 100,000 ops inside a Fiber" do
    fiber = Fiber.new do
      x = tf.placeholder(:float64)
      chain = 50_000.times.reduce(x) { |value, _| -(value + x) }
      evaluate({value: chain, slope: grad(chain, x)}, feed_dict: {x => 3.0})
    end

    expect(fiber.resume).to eq(value: 3.0, slope: 1.0)
  end
end
