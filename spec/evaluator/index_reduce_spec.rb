# frozen_string_literal: true

RSpec.describe "index reductions" do
  include Graphs

  def position(values, kind)
    return values.public_send((kind == :first) ? :index : :rindex) { |value| value > 0 || value < 0 } || -1 if kind in :first | :last

    keys = values.map { |value| kind.start_with?("abs") ? value.abs : value }
    keys.index(keys.reject { |key| key.to_f.nan? }.public_send(kind.end_with?("max") ? :max : :min)) || 0
  end

  # Row-major order visits both the groups and each group's members in the order wanted.
  def reference(values, shape, axes, kind)
    kept = (0...shape.size).to_a - axes.map { |axis| axis % shape.size }
    coordinates = shape.inject([[]]) { |all, size| all.product([*0...size]).map(&:flatten) }
    values.zip(coordinates).group_by { |_, at| at.values_at(*kept) }.map { |_, group| position(group.map(&:first), kind) }
  end

  %i[max min abs_max abs_min first last].each do |kind|
    it "finds #{kind} as a plain search does", numerics: :tensorflow do
      random = Random.new(kind.size)
      40.times do
        shape = Array.new(random.rand(1..4)) { random.rand(1..3) }.tap { |sizes| sizes[random.rand(sizes.size)] = [2, 9, 41].sample(random:) }
        axes = [*0...shape.size].sample(random.rand(1..shape.size), random:).map { |axis| axis - shape.size * random.rand(2) }
        dtype = %i[float16 float32 float64 int8 int32 int64].sample(random:)
        pool = [0, 0, 0, -3, 3, 1, -128, *([Float::NAN, -Float::INFINITY] if dtype.start_with?("f"))]
        values = Array.new(shape.inject(:*)) { pool.sample(random:) }
        x, fed_axes = tf.placeholder(dtype), tf.placeholder(:int32)
        fetches = [tf.index_reduce(x, kind, axes), tf.index_reduce(x, kind, fed_axes, keepdims: true)]
        fetches << tf.public_send(:"arg#{kind}", x, axes) if kind in :max | :min
        feed_dict = {x => TensorStreamRs::Tensor.new(values, dtype:).reshape(shape), fed_axes => axes}
        results = tf.session.run(fetches, feed_dict:, as: :tensor)
        expect(results.map { |result| result.reshape([-1]).to_a }).to all(eq(reference(values, shape, axes, kind)))
        expect(results[1].shape).to eq(shape.map.with_index { |size, axis| axes.intersect?([axis, axis - shape.size]) ? 1 : size })
        expect(results[0].dtype).to eq(:int64)
      end
    end
  end

  {
    "tf.index_reduce(c([[1, 9], [9, 2]]), :max)" => 1,
    "tf.argmax(c([[1, 9], [9, 2]]))" => [1, 0],
    "tf.index_reduce(c([[false, true, true], [false] * 3]), :last, 1)" => [2, -1],
    "tf.index_reduce(tf.zeros([2, 0]), :first, 1)" => [-1, -1],
    "tf.index_reduce(tf.zeros([0, 2]), :max, 1)" => [],
    "tf.index_reduce(c(3.0), :min)" => 0,
    "tf.index_reduce(c([2**63 - 1, -2**63], dtype: :int64), :abs_max)" => 1,
    "tf.index_reduce(c([1, 2**64 - 1], dtype: :uint64), :max)" => 1
  }.each { |expression, wanted| it(expression) { expect(instance_eval(expression).eval).to eq(wanted) } }

  ["c([[1]]), :max, [0, -2]", "c([1]), :max, 1", "c([]), :min", "c([1]), :median"].each do |arguments|
    it("refuses #{arguments}") { expect { instance_eval("tf.index_reduce(#{arguments})", __FILE__, __LINE__).eval }.to raise_error(TensorStream::TensorStreamError) }
  end
end
