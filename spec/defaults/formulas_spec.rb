# frozen_string_literal: true

# The Ruby evaluator has each of these wrong. The right values are PyTorch's, or follow from the definition.
RSpec.describe "formulas" do
  include Graphs

  def result_of(fetch) = started.run(fetch)

  # The values that a variable takes from 1.0, as the optimizer minimizes its square.
  def trajectory(optimizer, steps)
    weight = tf.variable(1.0)
    step = optimizer.minimize(weight * weight)
    session = started
    Array.new(steps) do
      session.run(step)
      session.run(weight)
    end
  end

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: numerics do
      it "steps by the momentum that includes this gradient" do
        expect(trajectory(tf::Train::MomentumOptimizer.new(0.1, 0.9), 3)).to be_values([0.8, 0.46, 0.062])
      end

      it "finds the minimum of a square with momentum" do
        expect(trajectory(tf::Train::MomentumOptimizer.new(0.1, 0.9), 200).last).to be_within(1e-6).of(-1.342e-5)
      end

      it "looks ahead with Nesterov's momentum" do
        optimizer = tf::Train::MomentumOptimizer.new(0.1, 0.9, use_nesterov: true)

        expect(trajectory(optimizer, 3)).to be_values([0.62, 0.2224, -0.108352])
      end

      it "accumulates Adagrad's squares" do
        expect(trajectory(tf::Train::AdagradOptimizer.new(0.1), 3)).to be_values([0.901227, 0.834737, 0.782299])
      end

      it "finds the minimum of a square with Adagrad" do
        expect(trajectory(tf::Train::AdagradOptimizer.new(0.5), 50).last).to be_within(1e-6).of(0.0)
      end

      it "centres RMSProp by the running mean" do
        optimizer = tf::Train::RMSPropOptimizer.new(0.1, centered: true)

        expect(trajectory(optimizer, 3)).to be_values([0.821826, 0.678849, 0.55893])
      end

      it "gives rsqrt a falling slope" do
        x = c(4.0)

        expect(result_of(grad(tf.rsqrt(x), x))).to be_values(-0.0625)
      end

      it "differentiates l2_normalize" do
        x = c([3.0, 4.0])

        expect(result_of(grad(tf.nn.l2_normalize(x)[0], x))).to be_values([0.128, -0.096])
      end

      it "gives relu a slope of 0 at 0" do
        x = c([-1.0, 0.0, 2.0])

        expect(result_of(grad(tf.nn.relu(x), x))).to eq([0.0, 0.0, 1.0])
      end

      it "gives that slope in a graph file of 0.2.0 too" do
        expect(result_of(op(:greater_equal, [-1.0, 0.0, 2.0], 0.0, relu: true))).to eq([false, false, true])
      end

      [nil, 1].each do |seed|
        it "cuts truncated_normal at two deviations, with seed #{seed.inspect}" do
          draws = result_of(tf.truncated_normal([5000], mean: 10.0, stddev: 3.0, seed:))

          expect(draws.min).to be_between(4.0, 4.5)
          expect(draws.max).to be_between(15.5, 16.0)
        end
      end

      it "gives a vector a Glorot fan-in of its length" do
        limit = Math.sqrt(3.0 / 1000)

        expect(result_of(tf.get_variable("v", shape: [1000])).max).to be_between(0.95 * limit, limit)
      end

      it "keeps the rank of a tile by 0" do
        tiled = tf.tile(c([[1, 2], [3, 4]]), [1, 0])

        expect(tiled.shape.shape).to eq([2, 0])
        expect(result_of(tiled)).to eq([[], []])
      end

      it "reads the new value of a variable whose assignment it waited for" do
        count = tf.variable(2)

        expect(result_of(tf.control_dependencies([count.assign(count + 1)]) { count * 10 })).to eq(30)
      end

      it "reads the new value after an assignment on the Ruby evaluator" do
        count = tf.variable(2)
        increment = tf.device("/ts:ruby") { count.assign(count + 1) }

        expect(started(nil).run(tf.control_dependencies([increment]) { count * 10 })).to eq(30)
      end

      it "does not overflow in the inverse hyperbolic functions" do
        large = [1e20, 3e38]

        expect(result_of(op(:asinh, c(large)))).to be_values(large.map { |x| Math.asinh(x) })
        expect(result_of(op(:acosh, c(large)))).to be_values(large.map { |x| Math.acosh(x) })
        expect(result_of(op(:asinh, c(-Float::MAX, dtype: :float64)))).to be_values(Math.asinh(-Float::MAX))
      end

      it "draws a new seeded dropout mask on each run" do
        tf.set_random_seed(1)
        dropped = tf.nn.dropout(tf.ones([64]), 0.5, seed: 2)
        session = tf.session

        expect(Array.new(3) { session.run(dropped) }.uniq.size).to eq(3)
      end
    end
  end

  describe "in a process of their own" do
    include RubyProcess

    let(:program) do
      <<~'RUBY'
        require "tensor_stream/monkey_patches/op_patch"
        x = TensorStream.constant(4.0)
        puts "1.0 / x = #{(1.0 / x).eval}"
        puts "8 / x = #{(8 / x).eval}"
        puts "slope of rsqrt = #{TensorStream.gradients(TensorStream.rsqrt(x), [x]).first.eval}"
      RUBY
    end

    def output_with(pinned_errors:)
      output_of_ruby(program, "-rtensor_stream_rs", environment: {"TENSOR_STREAM_PINNED_ERRORS" => pinned_errors})
    end

    it "are right, and print no warning" do
      expect(output_with(pinned_errors: nil)).to eq(<<~TEXT)
        1.0 / x = 0.25
        8 / x = 2.0
        slope of rsqrt = -0.0625
      TEXT
    end

    it "have the errors that TensorStream's suite pins only on request" do
      expect(output_with(pinned_errors: "1")).to eq(<<~TEXT)
        1.0 / x = 4.0
        8 / x = 2.0
        slope of rsqrt = 0.0625
      TEXT
    end
  end
end
