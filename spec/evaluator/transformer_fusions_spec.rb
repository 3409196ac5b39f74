# frozen_string_literal: true

RSpec.describe "the fusions of a transformer", numerics: :tensorflow do
  include Graphs

  let(:x) { tf.placeholder(:float32) }
  let(:feed_dict) { {x => numbers(2, 3, 8, 8)} }

  def numbers(*shape) = TensorStreamRs::Tensor.new(shape:) { |index| Math.sin(index * 1.7 + shape.size) * 3 }

  def kernels(fetch) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  def expect_same_values(fetch)
    unfused = with_settings(disabled_passes: [:fuse]) { evaluate(fetch, feed_dict:) }

    expect(evaluate(fetch, feed_dict:)).to be_values(unfused, relative: 1e-5, absolute: 1e-5)
  end

  def expect_fused(fetch, wanted)
    expect(kernels(fetch)).to eq(wanted)
    expect_same_values(fetch)
  end

  def expect_unfused(fetch, kernel)
    expect(kernels(fetch)).not_to include(kernel)
    expect_same_values(fetch)
  end

  describe "an RMS norm" do
    let(:scale) { c(numbers(8)) }

    def radicand(squares, axis: -1, keepdims: true) = tf.reduce_mean(squares, axis, keepdims:) + 0.25

    {
      "a division" => -> { x / tf.sqrt(radicand(tf.square(x))) },
      "a reciprocal" => -> { x * (c(1.0) / tf.sqrt(radicand(x**2.0))) * scale },
      "an inverse root" => -> { scale * (tf.rsqrt(radicand(x * x)) * x) },
      "a power" => -> { x * radicand(x * x)**-0.5 }
    }.each do |spelling, build|
      it "is one kernel when it is written with #{spelling}" do
        expect_fused(instance_exec(&build), ["rms_norm"])
      end
    end

    {
      "along another axis" => -> { x / tf.sqrt(radicand(x * x, axis: 2)) },
      "whose means are spread along another axis" => -> { x / tf.expand_dims(tf.sqrt(radicand(x * x, keepdims: false)), 2) },
      "of another tensor's squares" => -> { x / tf.sqrt(radicand(tf.square(x + 1.0))) },
      "of a sum" => -> { x / tf.sqrt(tf.reduce_sum(x * x, -1, keepdims: true) + 0.25) },
      "with another numerator" => -> { x * (c(2.0) / tf.sqrt(radicand(x * x))) }
    }.each do |difference, build|
      it "is not found in one #{difference}" do
        expect_unfused(instance_exec(&build), "rms_norm")
      end
    end

    it "leaves out a scale that is not for each column" do
      expect_fused(x / tf.sqrt(radicand(x * x)) * c(numbers(8, 1)), %w[rms_norm mul])
    end
  end

  describe "a rotary embedding" do
    def part(start, limit, step = 1) = op(:strided_slice, x, [start], [limit], [step], axis: [3])

    def tables(*shape) = [c(numbers(*shape)), c(numbers(1, *shape).reshape(shape))]

    def turned(first, second, cos, sin) = [cos * first - second * sin, first * sin + cos * second]

    def whole_rows(crossed, cos, sin) = x * cos + crossed * sin

    it "is one kernel as a sum of whole rows" do
      expect_fused(whole_rows(tf.concat([-part(4, 8), part(0, 4)], 3), *tables(2, 1, 8, 8)), ["rotate"])
    end

    it "is one kernel as two halves that are joined" do
      expect_fused(tf.concat(turned(part(0, 4), part(4, 8), *tables(3, 1, 4)), 3), ["rotate"])
    end

    it "is one kernel as neighbours that are stacked" do
      expect_fused(tf.stack(turned(part(0, 8, 2), part(1, 8, 2), *tables(8, 4)), axis: 4), ["rotate"])
    end

    it "is one kernel as a sum of whole rows of neighbours" do
      crossed = tf.reshape(tf.stack([-part(1, 8, 2), part(0, 8, 2)], axis: 4), [2, 3, 8, 8])

      expect_fused(whole_rows(crossed, *tables(8, 8)), ["rotate"])
    end

    {
      "halves in the other order" => -> { whole_rows(tf.concat([-part(0, 4), part(4, 8)], 3), *tables(8, 8)) },
      "halves that overlap" => -> { tf.concat(turned(part(0, 4), part(3, 7), *tables(8, 4)), 3) },
      "neighbours that are joined as halves" => -> { tf.concat(turned(part(0, 8, 2), part(1, 8, 2), *tables(8, 4)), 3) },
      "one angle for a whole row" => -> { tf.concat(turned(part(0, 4), part(4, 8), *tables(8, 1)), 3) }
    }.each do |difference, build|
      it "is not found in #{difference}" do
        expect_unfused(instance_exec(&build), "rotate")
      end
    end
  end

  describe "attention over one projection" do
    let(:feed_dict) { {x => numbers(9, 3, 2, 4)} }
    let(:parts) { tf.transpose(x, [1, 0, 2, 3]) }

    def heads(part) = tf.transpose(tf.gather(parts, part), [1, 0, 2])

    def attend(queries, keys) = tf.matmul(tf.nn.softmax(tf.matmul(queries, keys, transpose_b: true)), heads(2))

    it "reads its queries, keys and values in place, and takes their scales" do
      expect_fused(attend(heads(0) * 0.5, c(-0.25) * heads(1)), ["attention"])
    end

    it "leaves a scale that could make the queries overflow" do
      expect_fused(attend(heads(0) * 1e-30, heads(1) * 1e30) * 1.0, %w[transpose mul transpose mul attention])
    end
  end

  it "gives the same elements for any chain of copies" do
    random = Random.new(3)
    copies = [
      ->(value, shape) { tf.transpose(value, shape.each_index.to_a.shuffle(random:)) },
      ->(value, shape) { tf.reshape(value, shape.shuffle(random:)) },
      ->(value, shape) { tf.gather(value, [random.rand(shape[1])], axis: 1) },
      ->(value, _shape) { tf.reverse(value, [random.rand(4)]) },
      ->(value, shape) { tf.slice(value, shape.map { |size| random.rand(0..size / 2) }, [-1] * 4) }
    ]
    150.times do
      chain = 4.times.reduce(tf.reshape(x, [2, 3, 8, 8])) do |value, _|
        copies.sample(random:).call(value, evaluate(tf.shape(value), feed_dict:))
      end

      expect_same_values(chain)
    end
  end

  describe "a slice of a product" do
    let(:feed_dict) { {x => numbers(1, 5, 8)} }
    let(:logits) { tf.tanh(tf.matmul(x, c(numbers(8, 6))) + c(numbers(6))) * c(numbers(1, 5, 6)) }

    def product_rows(fetch)
      product = TensorStreamRs.explain(fetch, feed_dict:).steps.find { |step| step.kernel.start_with?("mat_mul") }
      product.inputs[/(\d+), 8\]/, 1].to_i
    end

    it "computes only its own rows" do
      rows = tf.slice(logits, [0, 2, 0], [1, 2, 6])

      expect(product_rows(rows)).to eq(2)
      expect_same_values(rows)
    end

    it "computes only the row that is indexed" do
      last = tf.reshape(logits, [5, 6])[-1]

      expect(product_rows(last)).to eq(1)
      expect_same_values(last)
    end

    it "computes all if the whole is fetched too" do
      fetches = [tf.slice(logits, [0, 4, 0], [1, 1, 6]), logits]

      expect(product_rows(fetches)).to eq(5)
      expect_same_values(fetches)
    end

    it "passes through norms and a residual sum" do
      hidden = tf.matmul(x, c(numbers(8, 8)))
      normalized = tf.nn.layer_norm(hidden, c(numbers(8)), c(numbers(8)))
      total = hidden + tf.matmul(tf.tanh(normalized), c(numbers(1, 8, 8).reshape([8, 8])))
      last = tf.slice(total / tf.sqrt(tf.reduce_mean(total * total, 2, keepdims: true) + 1e-5), [0, 4, 0], [1, 1, 8])

      expect(product_rows(last)).to eq(1)
      expect_same_values(last)
    end

    it "serves both a slice and another product's slice" do
      rows = ->(matrices) { tf.slice(matrices, [0, 1, 0], [1, 2, -1]) }
      fetches = [rows.call(logits), rows.call(tf.matmul(logits, c(numbers(6, 3))))]

      expect(product_rows(fetches)).to eq(2)
      expect_same_values(fetches)
    end

    it "computes all if two users want different rows" do
      fetches = [tf.slice(logits, [0, 4, 0], [1, 1, 6]), tf.slice(tf.exp(logits), [0, 3, 0], [1, 1, 6])]

      expect(product_rows(fetches)).to eq(5)
      expect_same_values(fetches)
    end

    it "computes all for part of a row" do
      part = tf.slice(logits, [0, 4, 1], [1, 1, 3])

      expect(product_rows(part)).to eq(5)
      expect_same_values(part)
    end
  end
end
