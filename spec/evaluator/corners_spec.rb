# frozen_string_literal: true

# The Ruby evaluator gets each of these wrong, so the right values are TensorFlow's.
RSpec.describe "the corners of ops" do
  include Graphs

  let(:nan) { Float::NAN }
  let(:inf) { Float::INFINITY }

  def result_of(fetch) = started.run(fetch)

  def be_nearly(expected) = be_values(expected, relative: 1e-9)

  # A tensor whose value is known only when the graph runs.
  def unknown(value)
    tf.identity(tf.variable(value, dtype: c(value).data_type))
  end

  shared_examples "right values" do
    describe "in arithmetic" do
      it "floors a quotient of floats towards minus infinity" do
        expect(result_of(tf.floor_div(c([-7.0, 7.0]), c([2.0, -2.0])))).to be_nearly([-4.0, -4.0])
      end

      it "rounds halves to even" do
        expect(result_of(tf.round(c([-1.5, 4.5, 1e15 + 0.5], dtype: :float64)))).to be_nearly([-2.0, 4.0, 1e15])
      end

      it "keeps whole floats as floats, which divide to fractions" do
        expect(result_of(tf.ceil(c(1.5)) / tf.ceil(c(3.5)))).to be_nearly(0.5)
        expect(result_of(tf.sign(c(-2.0)) / 2)).to be_nearly(-0.5)
        expect(result_of(tf.nn.relu6(c(9.0)) / 4)).to be_nearly(1.5)
        expect(result_of(tf.round(c(1.2)) / 2)).to be_nearly(0.5)
      end

      it "gives a real number or NaN for any power" do
        expect(result_of(tf.pow(c([-8.0, 0.0, 2.0]), c([0.5, 0.0, -1.0])))).to be_nearly([nan, 1.0, 0.5])
      end

      it "raises a negative base to a whole power" do
        expect(result_of(unknown([-1.5, 0.0, 2.0])**3.0)).to be_nearly([-3.375, 0.0, 8.0])
        expect(result_of(unknown([-1.5, 0.0, 2.0])**4.0)).to be_nearly([5.0625, 0.0, 16.0])
      end

      it "computes log1p at -1 and near 0" do
        expect(result_of(tf.log1p(c([-1.0, -1e-12], dtype: :float64)))).to be_nearly([-inf, -1e-12])
      end

      it "passes NaN through maximum, from either side" do
        expect(result_of(tf.maximum(c([nan, 1.0]), c([1.0, nan])))).to be_nearly([nan, nan])
      end

      it "promotes an integer that meets a float" do
        x = c([2.0, 6.0])

        expect(result_of(x / tf.size(x))).to be_nearly([1.0, 3.0])
      end

      it "promotes a float32 that meets a float64" do
        expect(result_of(c(0.5) + c(1e-12, dtype: :float64) - 0.5 > 0)).to be(true)
      end

      it "keeps every bit of an int64 that no double holds" do
        odd = c(2**53 + 1, dtype: :int64)

        expect(result_of(odd + 0)).to eql(2**53 + 1)
        expect(result_of(tf.equal(odd, c(2**53, dtype: :int64)))).to be(false)
      end
    end

    describe "in casts" do
      it "makes only zeros false" do
        expect(result_of(tf.cast(c([0.0, -0.0, 0.5, nan]), :boolean))).to eq([false, false, true, true])
      end

      it "turns booleans into ones and zeros" do
        expect(result_of(tf.cast(c([true, false]), :float32))).to be_nearly([1.0, 0.0])
      end

      it "writes numbers as text" do
        expect(result_of(tf.cast(c([12, -3]), :string))).to eq(["12", "-3"])
      end

      it "reads numbers from text" do
        expect(result_of(tf.cast(c(["1.5", " 2"]), :float32))).to be_nearly([1.5, 2.0])
        expect(result_of(tf.cast(c(["18446744073709551615"]), :uint64))).to eql([2**64 - 1])
      end
    end

    describe "in reductions" do
      it "rounds a mean of integers towards zero" do
        expect(result_of(tf.reduce_mean(c([[-1, -2], [1, 2]]), 1))).to eql([-1, 1])
      end

      it "reduces nothing over an empty list of axes" do
        expect(result_of(tf.reduce_sum(c([[1, 2]]), []))).to eql([[1, 2]])
      end

      it "skips NaN in argmax" do
        expect(result_of(tf.argmax(c([nan, -inf])))).to eql(1)
      end
    end

    describe "in sorting" do
      it "puts NaN last and keeps the order of zeros, in either direction" do
        ascending = tf.argsort(c([nan, 0.0, -0.0, inf, -1.5, -inf, -2.5]))
        descending = tf.argsort(c([nan, -0.0, 0.0, inf, -1.5, -inf]), direction: :descending)

        expect(result_of(ascending)).to eql([5, 6, 4, 1, 2, 3, 0])
        expect(result_of(descending)).to eql([3, 1, 2, 4, 5, 0])
      end

      it "orders the extremes of 64-bit integers" do
        signed = c([2**63 - 1, -2**63, 0, -1], dtype: :int64)
        unsigned = c([2**63, 2**64 - 1, 1], dtype: :uint64)

        expect(result_of(tf.argsort(signed))).to eql([1, 3, 2, 0])
        expect(result_of(tf.argsort(unsigned, direction: :descending))).to eql([1, 0, 2])
      end

      it "gives top_k's ties to the first indices" do
        values, indices = result_of(tf.top_k(c([[2, 2, 2]]), 2))

        expect(values).to eql([[2, 2]])
        expect(indices).to eql([[0, 1]])
      end
    end

    describe "in ranges" do
      it "stops before the limit, with a fractional step" do
        expect(result_of(tf.size(tf.range(0.0, 0.75, 0.25)))).to eql(3)
        expect(result_of(tf.range(3, 1, -0.5))).to be_nearly([3.0, 2.5, 2.0, 1.5])
      end

      it "takes bounds that only the run knows" do
        expect(result_of(tf.range(unknown(0)))).to eql([])
        expect(result_of(tf.range(unknown(3)))).to eql([0, 1, 2])
        expect(result_of(tf.range(unknown(3), unknown(0), -1))).to eql([3, 2, 1])
      end
    end

    describe "in choices" do
      it "takes the first of two true cases" do
        expect(result_of(tf.case(unknown(true) => c(1), unknown(true) => c(2), :default => c(3)))).to eql(1)
      end

      it "lets a branch give false" do
        expect(result_of(tf.cond(c(true), c(false), c(true)))).to be(false)
      end

      it "broadcasts the three operands of where" do
        expect(result_of(tf.where(c([[true], [false]]), c([1, 2]), c(0)))).to eql([[1, 2], [0, 0]])
      end

      it "lists the true positions for where with one operand" do
        expect(result_of(tf.where(c([[true, false], [false, true]])))).to eql([[0, 0], [1, 1]])
      end
    end

    describe "in layout" do
      it "stitches the last value for an index, and zeros into gaps" do
        expect(result_of(tf.dynamic_stitch([[0, 3], [0]], [c([1, 2]), c([5])]))).to eql([5, 0, 0, 2])
      end

      it "stitches and partitions by indices of any rank" do
        expect(result_of(tf.dynamic_stitch([[[1, 0]], 2], [c([[1.0, 2.0]]), c(3.0)]))).to be_nearly([2.0, 1.0, 3.0])
        expect(result_of(tf.dynamic_partition(c([[1, 2], [3, 4]]), c([[0, 1], [1, 0]]), 2))).to eql([[1, 4], [2, 3]])
      end

      it "takes scalars" do
        expect(result_of(tf.size(c(1)))).to eql(1)
        expect(result_of(tf.tile(c(5), []))).to eql(5)
        expect(result_of(tf.transpose(c(5)))).to eql(5)
      end

      it "takes empty tensors" do
        expect(result_of(tf.size(c([[], []])))).to eql(0)
        expect(result_of(tf.rank(tf.zeros([0, 3])))).to eql(2)
        expect(result_of(tf.shape(tf.zeros([0, 3]) + c([1.0, 2.0, 3.0])))).to eql([0, 3])
        expect(result_of(tf.concat([c([]), c([1, 2])], 0))).to eql([1, 2])
        expect(result_of(tf.gather(c([[1, 2]]), c([], dtype: :int32)))).to eql([])
      end

      it "pads strings with empty ones" do
        expect(result_of(tf.pad(c(["a"]), [[1, 0]]))).to eq(["", "a"])
      end
    end

    describe "with extreme logits" do
      it "gives a masked class no probability" do
        expect(result_of(tf.nn.softmax(c([[-inf, 0.0]])))).to be_nearly([[0.0, 1.0]])
      end

      it "gives a masked class no loss" do
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(logits: c([[-inf, 0.0]]), labels: c([1]))

        expect(result_of(loss)).to be_nearly([0.0])
      end

      it "does not overflow in the sigmoid cross-entropy" do
        loss = tf.nn.sigmoid_cross_entropy_with_logits(logits: c([-1e4, 1e4]), labels: c([1.0, 1.0]))

        expect(result_of(loss)).to be_nearly([1e4, 0.0])
      end
    end

    describe "in random integers" do
      it "draws each from minval up to, and without, maxval" do
        small = tf.random_uniform([200], minval: -1, maxval: 2, dtype: :int32)
        large = tf.random_uniform([40], minval: 2**60 + 1, maxval: 2**60 + 3, dtype: :int64)

        expect(result_of(small).uniq.sort).to eql([-1, 0, 1])
        expect(result_of(large).uniq.sort).to eql([2**60 + 1, 2**60 + 2])
      end
    end

    describe "with a tensor as an option" do
      it "takes the bounds of a slice" do
        expect(result_of(tf.slice(c([1, 2, 3]), [unknown(1)], [unknown(2)]))).to eql([2, 3])
      end

      it "takes the parameters of a distribution" do
        expect(result_of(tf.random_uniform([2], minval: unknown(3.0), maxval: unknown(3.0)))).to be_nearly([3.0, 3.0])
        expect(result_of(tf.random_normal([2], mean: c(1.0) + 1.0, stddev: unknown(0.0)))).to be_nearly([2.0, 2.0])
      end

      it "takes keepdims" do
        expect(result_of(tf.reduce_sum(c([[1, 2]]), 1, keepdims: c(false)))).to eql([3])
      end

      it "takes an axis" do
        first_axis = tf.rank(unknown([1.0])) - 1

        expect(result_of(tf.gather(c([[1, 2]]), [1], axis: c(1)))).to eql([[2]])
        expect(result_of(tf.gather(c([[1, 2]]), [1], axis: unknown(1)))).to eql([[2]])
        expect(result_of(tf.cumprod(c([[2, 3]]), axis: unknown(1)))).to eql([[2, 6]])
        expect(result_of(tf.nn.softmax(c([[1.0, 2.0]]), axis: first_axis))).to be_nearly([[1.0, 1.0]])
      end
    end
  end

  # Either building or running may refuse these.
  refused = {
    "a sum of unequal lengths" => -> { c([1, 2, 3, 4]) + unknown([1, 2]) },
    "a product of unequal rows" => -> { c([[1, 2], [3, 4]]) * unknown([[1, 2, 3]]) },
    "an index past the end" => -> { c([1, 2])[unknown(2)] },
    "an index before the start" => -> { c([1, 2])[-3] },
    "a gather past the end of its axis" => -> { tf.gather(c([[1, 2]]), [2], axis: 1) },
    "a gather along a missing axis" => -> { tf.gather(c([1]), [0], axis: 1) },
    "a gather from nothing" => -> { tf.gather(c([]), [0]) },
    "a gather from a scalar" => -> { tf.gather(c(1), 0) },
    "a sum over a missing axis" => -> { tf.reduce_sum(unknown([1]), unknown(1)) },
    "a sum over an axis of a scalar" => -> { tf.reduce_sum(c(1), 1) },
    "a mean over an axis of a scalar" => -> { tf.reduce_mean(c(1.0), -2) },
    "a product over an axis of a scalar" => -> { tf.reduce_prod(2, [1]) },
    "a scan along a missing axis" => -> { tf.cumprod(c([1]), axis: unknown(1)) },
    "an argmax of nothing" => -> { tf.argmax(c([])) },
    "a slice that starts past the end" => -> { tf.slice(c([1, 2]), [3], [0]) },
    "a slice that stops past the end" => -> { tf.slice(c([1, 2]), unknown([1]), [2]) },
    "a slice of a negative size" => -> { tf.slice(c([1, 2]), [0], [-2]) },
    "a stride of 0" => -> { tf.strided_slice(c([1, 2]), [0], [2], [0]) },
    "a concat of unequal rows" => -> { tf.concat([unknown([[1, 2]]), c([[3]])], 0) },
    "a concat of unequal ranks" => -> { tf.concat([c([1]), unknown([[3]])], 0) },
    "a stack of unequal shapes" => -> { tf.stack([unknown([1, 2]), c([3])]) },
    "a split that leaves a remainder" => -> { tf.split(unknown([1, 2, 3]), 2) },
    "an unstack into too many parts" => -> { tf.unstack(unknown([1, 2]), num: 3) },
    "a reshape that leaves a remainder" => -> { tf.reshape(unknown([1, 2, 3]), [2, -1]) },
    "a reshape with two free lengths" => -> { tf.reshape(c([1, 2]), [-1, -1]) },
    "a reshape to another size" => -> { tf.reshape(unknown([1, 2, 3]), [2]) },
    "a transpose that repeats an axis" => -> { tf.transpose(c([[1]]), [0, 0]) },
    "a tile by a negative count" => -> { tf.tile(c([1]), [-1]) },
    "a tile of another rank" => -> { tf.tile(c([1]), [1, 1]) },
    "a negative padding" => -> { tf.pad(c([1]), [[-1, 0]]) },
    "a reflection longer than its axis" => -> { tf.pad(c([1, 2]), [[2, 0]], mode: "REFLECT") },
    "an unknown mode of padding" => -> { tf.pad(c([1]), [[1, 0]], mode: "WRAP") },
    "paddings that are not pairs" => -> { tf.pad(c([[1]]), [1, 1, 1, 1]) },
    "a permutation with a repeat" => -> { tf.invert_permutation([0, 0]) },
    "a permutation out of range" => -> { tf.invert_permutation([1, 2]) },
    "a partition out of range" => -> { tf.dynamic_partition([1], [2], 2) },
    "a stitch at a negative index" => -> { tf.dynamic_stitch([[-1]], [c([1])]) },
    "a range with a step of 0" => -> { tf.range(0, 3, 0) },
    "a range that steps away from its limit" => -> { tf.range(3, 1) },
    "a range that steps away from a limit of 0" => -> { tf.range(3, 0) },
    "an infinite range" => -> { tf.range(0.0, inf) },
    "a negative length" => -> { tf.zeros([-1]) },
    "a shape that is a matrix" => -> { tf.zeros([[2, 2]]) },
    "a negative k" => -> { tf.top_k(c([1]), -1) },
    "an integer division by zero" => -> { c(1) / unknown(0) },
    "an integer remainder by zero" => -> { c(1) % c(0) },
    "a negative power of an integer" => -> { tf.pow(c([2]), unknown([-1])) },
    "a cast of text that is no number" => -> { tf.cast(c("x"), :float32) },
    "a product of strings" => -> { c("a") * c("b") },
    "a negated boolean" => -> { -c(true) },
    "an assign of another shape" => -> { tf.variable([1.0, 2.0]).assign(unknown([1.0])) },
    "an assign_add of another shape" => -> { tf.variable([1.0]).assign_add(unknown([1.0, 2.0])) },
    "a bias of another length" => -> { tf.nn.bias_add(c([[1.0, 2.0]]), unknown([1.0])) },
    "a mask of another length" => -> { tf.where(c([true, false, true]), c([1, 2]), c([3, 4])) },
    "a predicate that is a vector" => -> { tf.cond(c([true, false]), c(1), c(2)) },
    "labels of another shape" => lambda do
      tf.nn.softmax_cross_entropy_with_logits(logits: c([[1.0, 2.0]]), labels: unknown([[1.0, 0.0, 0.0]]))
    end,
    "a filter with other channels" => lambda do
      tf.nn.conv2d(tf.ones([1, 2, 2, 2]), tf.ones([1, 1, 3, 1]), [1, 1, 1, 1], "SAME")
    end
  }

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      include_examples "right values"

      refused.each do |mistake, build|
        it "refuses #{mistake}" do
          expect { result_of(instance_exec(&build)) }.to be_refused
        end
      end
    end
  end

  it "takes Glorot limits from every axis" do
    weights = tf.get_variable("w", shape: [3, 3, 20, 30], initializer: tf.glorot_uniform_initializer(seed: 1))
    limit = Math.sqrt(6.0 / (3 * 3 * (20 + 30)))

    expect(result_of(weights).flatten.max).to be_between(0.99 * limit, limit)
  end
end
