# frozen_string_literal: true

RSpec.describe "what the Ruby evaluator gets wrong" do
  include Graphs

  def value(expression) = instance_eval(expression).then { |fetch| started.run(fetch) }

  def unknown(value) = tf.variable(value, dtype: c(value).data_type).then { |variable| tf.identity(variable) }

  nan, inf = Float::NAN, Float::INFINITY
  right = {
    "tf.floor_div(c([-7.0, 7.0]), c([2.0, -2.0]))" => [-4.0, -4.0],
    "tf.round(c([-1.5, 4.5, 1e15 + 0.5], dtype: :float64))" => [-2.0, 4.0, 1e15],
    "[tf.ceil(c(1.5)) / tf.ceil(c(3.5)), tf.sign(c(-2.0)) / 2, tf.nn.relu6(c(9.0)) / 4, tf.round(c(1.2)) / 2]" => [0.5, -0.5, 1.5, 0.5],
    "tf.reduce_mean(c([[-1, -2], [1, 2]]), 1)" => [-1, 1],
    "tf.reduce_sum(c([[1, 2]]), [])" => [[1, 2]],
    "tf.cast(c([0.0, -0.0, 0.5, Graphs::NAN]), :boolean)" => [false, false, true, true],
    "tf.cast(c([true, false]), :float32)" => [1.0, 0.0],
    "tf.cast(c([12, -3]), :string)" => ["12", "-3"],
    "tf.cast(c(['1.5', ' 2']), :float32)" => [1.5, 2.0],
    "tf.cast(c(['18446744073709551615']), :uint64)" => [2**64 - 1],
    "tf.pow(c([-8.0, 0.0, 2.0]), c([0.5, 0.0, -1.0]))" => [nan, 1.0, 0.5],
    "tf.log1p(c([-1.0, -1e-12], dtype: :float64))" => [-inf, -1e-12],
    "tf.maximum(c([Graphs::NAN, 1.0]), c([1.0, Graphs::NAN]))" => [nan, nan],
    "tf.argmax(c([Graphs::NAN, -Graphs::INF]))" => 1,
    "tf.argsort(c([Float::NAN, 0.0, -0.0, Graphs::INF, -1.5, -Graphs::INF, -2.5]))" => [5, 6, 4, 1, 2, 3, 0],
    "tf.argsort(c([Float::NAN, -0.0, 0.0, Graphs::INF, -1.5, -Graphs::INF]), direction: :descending)" => [3, 1, 2, 4, 5, 0],
    "tf.argsort(tf.constant([2**63 - 1, -2**63, 0, -1], dtype: :int64))" => [1, 3, 2, 0],
    "tf.argsort(tf.constant([2**63, 2**64 - 1, 1], dtype: :uint64), direction: :descending)" => [1, 0, 2],
    "[3.0, 4.0].map { |power| unknown([-1.5, 0.0, 2.0])**power }" => [[-3.375, 0.0, 8.0], [5.0625, 0.0, 16.0]],
    "tf.top_k(c([[2, 2, 2]]), 2)" => [[[2, 2]], [[0, 1]]],
    "tf.size(tf.range(0.0, 0.75, 0.25))" => 3,
    "tf.range(3, 1, -0.5)" => [3.0, 2.5, 2.0, 1.5],
    "tf.range(unknown(0))" => [],
    "tf.range(unknown(3))" => [0, 1, 2],
    "tf.range(unknown(3), unknown(0), -1)" => [3, 2, 1],
    "tf.dynamic_stitch([[0, 3], [0]], [c([1, 2]), c([5])])" => [5, 0, 0, 2],
    "tf.dynamic_stitch([[[1, 0]], 2], [c([[1.0, 2.0]]), c(3.0)])" => [2.0, 1.0, 3.0],
    "tf.dynamic_partition(c([[1, 2], [3, 4]]), c([[0, 1], [1, 0]]), 2)" => [[1, 4], [2, 3]],
    "tf.case(unknown(true) => c(1), unknown(true) => c(2), :default => c(3))" => 1,
    "tf.cond(c(true), c(false), c(true))" => false,
    "tf.where(c([[true], [false]]), c([1, 2]), c(0))" => [[1, 2], [0, 0]],
    "tf.where(c([[true, false], [false, true]]))" => [[0, 0], [1, 1]],
    "[tf.size(c(1)), tf.size(c([[], []])), tf.rank(tf.zeros([0, 3]))]" => [1, 0, 2],
    "tf.shape(tf.zeros([0, 3]) + c([1.0, 2.0, 3.0]))" => [0, 3],
    "tf.concat([c([]), c([1, 2])], 0)" => [1, 2],
    "tf.gather(c([[1, 2]]), c([], dtype: :int32))" => [],
    "tf.tile(c(5), [])" => 5,
    "tf.transpose(c(5))" => 5,
    "tf.pad(c(['a']), [[1, 0]])" => ["", "a"],
    "tf.slice(c([1, 2, 3]), [unknown(1)], [unknown(2)])" => [2, 3],
    "tf.nn.softmax(c([[-Graphs::INF, 0.0]]))" => [[0.0, 1.0]],
    "tf.nn.sparse_softmax_cross_entropy_with_logits(logits: c([[-Graphs::INF, 0.0]]), labels: c([1]))" => [0.0],
    "tf.nn.sigmoid_cross_entropy_with_logits(logits: c([-1e4, 1e4]), labels: c([1.0, 1.0]))" => [1e4, 0.0],
    "c([2.0, 6.0]).then { |x| x / tf.size(x) }" => [1.0, 3.0],
    "c(0.5) + c(1e-12, dtype: :float64) - 0.5 > 0" => true,
    "c(2**53 + 1, dtype: :int64) + 0" => 2**53 + 1,
    "tf.equal(c(2**53 + 1, dtype: :int64), c(2**53, dtype: :int64))" => false,
    "tf.random_uniform([200], minval: -1, maxval: 2, dtype: :int32).then { |x| c(x.eval.uniq.sort) }" => [-1, 0, 1],
    "tf.random_uniform([40], minval: 2**60 + 1, maxval: 2**60 + 3, dtype: :int64).then { |x| c(x.eval.uniq.sort, dtype: :int64) }" => [2**60 + 1, 2**60 + 2],
    "tf.random_uniform([2], minval: unknown(3.0), maxval: unknown(3.0))" => [3.0, 3.0],
    "tf.random_normal([2], mean: c(1.0) + 1.0, stddev: unknown(0.0))" => [2.0, 2.0],
    "tf.reduce_sum(c([[1, 2]]), 1, keepdims: c(false))" => [3],
    "tf.gather(c([[1, 2]]), [1], axis: c(1))" => [[2]],
    "tf.cumprod(c([[2, 3]]), axis: unknown(1))" => [[2, 6]],
    "tf.gather(c([[1, 2]]), [1], axis: unknown(1))" => [[2]],
    "tf.nn.softmax(c([[1.0, 2.0]]), axis: tf.rank(unknown([1.0])) - 1)" => [[1.0, 1.0]]
  }
  refused = [
    "c([1, 2, 3, 4]) + unknown([1, 2])", "c([[1, 2], [3, 4]]) * unknown([[1, 2, 3]])", "c([1, 2])[unknown(2)]", "c([1, 2])[-3]",
    "tf.gather(c([[1, 2]]), [2], axis: 1)", "tf.gather(c([1]), [0], axis: 1)", "tf.gather(c([]), [0])", "tf.gather(c(1), 0)",
    "tf.reduce_sum(unknown([1]), unknown(1))", "tf.reduce_sum(c(1), 1)", "tf.reduce_mean(c(1.0), -2)", "tf.argmax(c([]))",
    "tf.slice(c([1, 2]), [3], [0])", "tf.slice(c([1, 2]), unknown([1]), [2])", "tf.slice(c([1, 2]), [0], [-2])",
    "tf.strided_slice(c([1, 2]), [0], [2], [0])", "tf.concat([unknown([[1, 2]]), c([[3]])], 0)", "tf.concat([c([1]), unknown([[3]])], 0)",
    "tf.stack([unknown([1, 2]), c([3])])", "tf.split(unknown([1, 2, 3]), 2)", "tf.unstack(unknown([1, 2]), num: 3)",
    "tf.reshape(unknown([1, 2, 3]), [2, -1])", "tf.reshape(c([1, 2]), [-1, -1])", "tf.reshape(unknown([1, 2, 3]), [2])",
    "tf.transpose(c([[1]]), [0, 0])", "tf.tile(c([1]), [-1])", "tf.tile(c([1]), [1, 1])", "tf.pad(c([1]), [[-1, 0]])",
    "tf.pad(c([1, 2]), [[2, 0]], mode: 'REFLECT')", "tf.pad(c([1]), [[1, 0]], mode: 'WRAP')", "tf.pad(c([[1]]), [1, 1, 1, 1])",
    "tf.invert_permutation([0, 0])", "tf.invert_permutation([1, 2])", "tf.dynamic_partition([1], [2], 2)", "tf.dynamic_stitch([[-1]], [c([1])])",
    "tf.range(0, 3, 0)", "tf.range(3, 1)", "tf.range(3, 0)", "tf.range(0.0, Graphs::INF)", "tf.zeros([-1])", "tf.zeros([[2, 2]])", "tf.top_k(c([1]), -1)",
    "c(1) / unknown(0)", "c(1) % c(0)", "tf.pow(c([2]), unknown([-1]))", "tf.cast(c('x'), :float32)", "c('a') * c('b')", "-c(true)",
    "tf.variable([1.0, 2.0]).assign(unknown([1.0]))", "tf.variable([1.0]).assign_add(unknown([1.0, 2.0]))",
    "tf.nn.bias_add(c([[1.0, 2.0]]), unknown([1.0]))", "tf.where(c([true, false, true]), c([1, 2]), c([3, 4]))",
    "tf.nn.softmax_cross_entropy_with_logits(logits: c([[1.0, 2.0]]), labels: unknown([[1.0, 0.0, 0.0]]))",
    "tf.nn.conv2d(tf.ones([1, 2, 2, 2]), tf.ones([1, 1, 3, 1]), [1, 1, 1, 1], 'SAME')", "tf.cond(c([true, false]), c(1), c(2))",
    "tf.reduce_prod(2, [1])", "tf.cumprod(c([1]), axis: unknown(1))"
  ]

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      right.each { |expression, wanted| it(expression) { expect(value(expression)).to be_values(wanted, relative: 1e-9) } }

      refused.each do |expression|
        it "refuses #{expression}" do
          expect { value(expression) }.to raise_error { |error| expect(Graphs::FAILURES).to include(be === error) and expect(error).not_to be_a(TensorStreamRs::InternalError) }
        end
      end
    end
  end

  it "takes Glorot limits from every axis" do
    weights = tf.get_variable("w", shape: [3, 3, 20, 30], initializer: tf.glorot_uniform_initializer(seed: 1))
    expect(started.run(weights).flatten.max).to be_between(0.99 * Math.sqrt(6.0 / 450), Math.sqrt(6.0 / 450))
  end
end
