# frozen_string_literal: true

RSpec.describe "index reductions" do
  include Graphs

  it "search all axes by default, where argmax searches the first" do
    matrix = c([[1, 9], [9, 2]])

    expect(evaluate(tf.index_reduce(matrix, :max))).to eq(1)
    expect(evaluate(tf.argmax(matrix))).to eq([1, 0])
  end

  it "give -1 where no element is true" do
    flags = c([[false, true, true], [false, false, false]])

    expect(evaluate(tf.index_reduce(flags, :last, 1))).to eq([2, -1])
    expect(evaluate(tf.index_reduce(tf.zeros([2, 0]), :first, 1))).to eq([-1, -1])
  end

  it "give nothing for no rows" do
    expect(evaluate(tf.index_reduce(tf.zeros([0, 2]), :max, 1))).to eq([])
  end

  it "give 0 for a scalar" do
    expect(evaluate(tf.index_reduce(c(3.0), :min))).to eq(0)
  end

  it "compare the extremes of 64-bit integers exactly" do
    expect(evaluate(tf.index_reduce(c([2**63 - 1, -2**63], dtype: :int64), :abs_max))).to eq(1)
    expect(evaluate(tf.index_reduce(c([1, 2**64 - 1], dtype: :uint64), :max))).to eq(1)
  end

  it "refuse an axis that is listed twice" do
    expect { evaluate(tf.index_reduce(c([[1]]), :max, [0, -2])) }.to raise_error(TensorStream::TensorStreamError)
  end

  it "refuse an axis out of range" do
    expect { evaluate(tf.index_reduce(c([1]), :max, 1)) }.to raise_error(TensorStream::TensorStreamError)
  end

  it "refuse the extreme of nothing" do
    expect { evaluate(tf.index_reduce(c([]), :min)) }.to raise_error(TensorStream::TensorStreamError)
  end

  it "refuse an unknown kind" do
    expect { evaluate(tf.index_reduce(c([1]), :median)) }.to raise_error(TensorStream::TensorStreamError)
  end

  describe "of random tensors", numerics: :tensorflow do
    def plain_search(values, kind)
      case kind
      when :first then values.index { |value| true_value?(value) } || -1
      when :last then values.rindex { |value| true_value?(value) } || -1
      when :max, :min then position_of_extreme(values, kind)
      when :abs_max then position_of_extreme(values.map(&:abs), :max)
      when :abs_min then position_of_extreme(values.map(&:abs), :min)
      end
    end

    # Neither zero nor NaN.
    def true_value?(value) = value.positive? || value.negative?

    def position_of_extreme(values, extreme)
      numbers = values.reject { |value| value.to_f.nan? }
      values.index(numbers.public_send(extreme)) || 0
    end

    # The elements that each result is reduced from. Row-major order visits both the groups and their members in turn.
    def groups_of(tensor, axes)
      kept_axes = [*0...tensor.rank] - axes.map { |axis| axis % tensor.rank }
      coordinates = tensor.shape.reduce([[]]) { |outer, size| outer.product([*0...size]).map(&:flatten) }
      groups = coordinates.group_by { |at| at.values_at(*kept_axes) }.values
      groups.map { |group| group.map { |at| tensor[*at] } }
    end

    # Short axes, and one that may be long.
    def random_shape
      shape = Array.new(random.rand(1..4)) { random.rand(1..3) }
      shape[random.rand(shape.size)] = [2, 9, 41].sample(random:)
      shape
    end

    # In any order, and some of them negative.
    def random_axes(rank)
      axes = [*0...rank].sample(random.rand(1..rank), random:)
      axes.map { |axis| axis - rank * random.rand(2) }
    end

    def random_tensor(shape)
      dtype = %i[float16 float32 float64 int8 int32 int64].sample(random:)
      choices = [0, 0, 0, -3, 3, 1, -128]
      choices += [Float::NAN, -Float::INFINITY] if dtype.start_with?("float")
      TensorStreamRs::Tensor.new(shape:, dtype:) { choices.sample(random:) }
    end

    %i[max min abs_max abs_min first last].each do |kind|
      context "for #{kind}" do
        let(:random) { Random.new(kind.size) }

        it "find what a plain search does" do
          40.times do
            shape = random_shape
            axes = random_axes(shape.size)
            input = random_tensor(shape)
            x = tf.placeholder(input.dtype)
            fed_axes = tf.placeholder(:int32)
            fetches = {plain: tf.index_reduce(x, kind, axes), kept: tf.index_reduce(x, kind, fed_axes, keepdims: true)}
            fetches[:arg] = tf.public_send(:"arg#{kind}", x, axes) if kind in :max | :min

            results = evaluate(fetches, feed_dict: {x => input, fed_axes => axes}, as: :tensor)
            positions = groups_of(input, axes).map { |group| plain_search(group, kind) }
            kept_shape = shape.dup
            axes.each { |axis| kept_shape[axis] = 1 }

            expect(results.values.map { |result| result.reshape([-1]).to_a }).to all(eq(positions))
            expect(results[:kept].shape).to eq(kept_shape)
            expect(results[:plain].dtype).to eq(:int64)
          end
        end
      end
    end
  end
end
