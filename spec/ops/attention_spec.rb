# frozen_string_literal: true

RSpec.describe "attention", numerics: :tensorflow do
  include Graphs

  let(:session) { tf.session(:rust_evaluator) }
  let(:random) { Random.new(3) }
  let(:feeds) { {} }

  # A placeholder, with random values in `feeds`.
  def input(*shape)
    placeholder = tf.placeholder(:float64, shape:)
    feeds[placeholder] = TensorStreamRs::Tensor.new(shape:, dtype: :float64) { random.rand(-1.0..1.0) }
    placeholder
  end

  def attend(...) = tf.nn.scaled_dot_product_attention(...)

  def result_of(fetches) = session.run(fetches, feed_dict: feeds)

  def plan_of(fetches) = TensorStreamRs.explain(fetches, feed_dict: feeds)

  def with_gradients(result) = [result, *tf.gradients(tf.sin(result), feeds.keys)]

  # For a width of 4.
  def written_out(q, k, v, mask)
    scores = tf.matmul(q, k, transpose_b: true) / 2.0 + mask
    tf.matmul(tf.nn.softmax(scores), v)
  end

  def causal_mask(queries, keys)
    rows = Array.new(queries) do |query|
      Array.new(keys) { |key| (key > query) ? -Float::INFINITY : 0.0 }
    end
    c(rows, dtype: :float64)
  end

  [[150, 150], [70, 300], [200, 33], [1, 90]].each do |queries, keys|
    it "matches the written-out formula over several tiles, with #{queries} queries and #{keys} keys" do
      q = input(2, queries, 4)
      k = input(2, keys, 4)
      v = input(2, keys, 5)
      mask = input(2, 1, keys)
      expected = result_of(with_gradients(written_out(q, k, v, mask + causal_mask(queries, keys))))
      actual = result_of(with_gradients(attend(q, k, v, mask:, causal: true)))

      expect(actual).to be_values(expected, absolute: 1e-11, relative: 0)
    end
  end

  it "plans memory in step with the tokens" do
    short, long = [256, 2048].map do |tokens|
      feeds.clear
      q, k, v = Array.new(3) { input(2, tokens, 8) }
      plan_of(with_gradients(attend(q, k, v, causal: true, dropout: 0.1)))
    end

    expect(long.peak_bytes).to be_between(short.peak_bytes + 1, 8 * short.peak_bytes)
  end

  it "is recognised where it is written out, in a run with no gradient" do
    result = written_out(input(2, 40, 4), input(2, 50, 4), input(2, 50, 3), input(50))
    unfused = with_settings(disabled_passes: :fuse) { result_of(result) }

    expect(plan_of(result).steps.map(&:kernel)).to eq(["attention"])
    expect(result_of(result)).to be_values(unfused, absolute: 1e-12, relative: 0)
  end

  describe "between transposes" do
    def swap(x, order = [0, 2, 1, 3]) = tf.transpose(x, order)

    def unfused(fetches) = with_settings(disabled_passes: :fuse) { result_of(fetches) }

    def kernels_of(fetches) = plan_of(fetches).steps.map(&:kernel)

    [[9, 20], [150, 70]].each do |queries, keys|
      context "with #{queries} queries and #{keys} keys" do
        let(:q) { input(2, queries, 6, 4) }
        let(:k) { input(2, keys, 3, 4) }
        let(:v) { input(2, keys, 3, 5) }
        let(:result) { swap(attend(swap(q), swap(k), swap(v), causal: true)) }

        it "reads and writes its heads in place" do
          expect(kernels_of(result)).to eq(["attention"])
          expect(result_of(result)).to eq(unfused(result))
        end

        it "has the same gradients" do
          fetches = with_gradients(result)

          expect(result_of(fetches)).to be_values(unfused(fetches), absolute: 1e-12, relative: 0)
        end
      end
    end

    it "reads keys that a product would take as columns" do
      q, k, v = Array.new(3) { input(2, 12, 3, 4) }
      result = swap(tf.matmul(tf.nn.softmax(tf.matmul(swap(q), swap(k, [0, 2, 3, 1]))), swap(v)))

      expect(kernels_of(result)).to eq(["attention"])
      expect(result_of(result)).to be_values(unfused(result), absolute: 1e-12, relative: 0)
    end

    it "reads slices of one projection" do
      result = attend(*tf.split(input(2, 10, 12), 3, axis: 2).then { |parts| Array.new(3) { |at| parts[at] } })

      expect(kernels_of(result)).to eq(["attention"])
      expect(result_of(result)).to eq(unfused(result))
    end

    it "is right for every order of the axes, before it, between two and after" do
      x = input(3, 3, 3, 3)
      [0, 1, 2, 3].permutation do |order|
        first = swap(attend(swap(x, order), x, swap(x, order)), order)
        second = swap(attend(first, swap(first, order), first), order)

        expect(result_of(second)).to eq(unfused(second))
      end
    end
  end

  it "computes float16 in float32, where its scores fit" do
    q = c([[300.0], [-300.0]], dtype: :float16)
    v = c([[1.0], [2.0]], dtype: :float16)

    expect(result_of(attend(q, q, v))).to eq([[1.0], [2.0]])
  end

  it "gives zeros if there are no keys" do
    expect(result_of(attend(input(2, 3), input(0, 3), input(0, 1)))).to eq([[0.0], [0.0]])
  end

  describe "with dropout" do
    let(:rate) { tf.placeholder(:float32, shape: []) }

    # Equal scores and these values make the result the 200 x 100 weights themselves.
    def weights(dropout) = attend(tf.zeros([200, 1]), tf.zeros([100, 1]), tf.eye(100), dropout:)

    %i[ruby tensorflow].each do |numerics|
      it "drops that share of the weights and scales up the rest, anew in each run, under #{numerics}", numerics: do
        tf.set_random_seed(1)
        result = weights(0.2)
        first = result_of(result).flatten
        second = result_of(result).flatten
        dropped_in_both = first.zip(second).count([0.0, 0.0])

        expect(first.uniq.sort).to be_values([0.0, 0.01 / 0.8])
        expect(first.count(0.0) / 20_000.0).to be_within(0.015).of(0.2)
        expect(dropped_in_both / 20_000.0).to be_within(0.01).of(0.2 * 0.2)
      end
    end

    it "takes a fed rate" do
      expect(session.run(weights(rate), feed_dict: {rate => 0.0}).flatten.uniq).to be_values([0.01])
    end

    it "refuses a fed rate out of range" do
      expect { session.run(weights(rate), feed_dict: {rate => 1.0}) }.to be_refused(/dropout.*\[0, 1\)/)
    end
  end

  describe "refuses" do
    let(:tokens) { input(2, 5) }

    it "heads of keys that do not divide the queries' heads" do
      expect { attend(input(4, 2, 5), input(3, 2, 5), input(3, 2, 5)) }
        .to raise_value_error(/3 heads of k do not divide 4/)
    end

    it "keys of another width than the queries" do
      expect { attend(tokens, input(2, 4), input(2, 4)) }.to raise_value_error(/does not suit k/)
    end

    it "more values than keys" do
      expect { attend(tokens, tokens, input(3, 5)) }.to raise_value_error(/may differ only in their last axis/)
    end

    it "a mask of integers" do
      expect { attend(tokens, tokens, tokens, mask: [1, 0]) }
        .to raise_value_error(/mask must be boolean or floating-point/)
    end

    it "a dropout of 1" do
      expect { attend(tokens, tokens, tokens, dropout: 1) }.to raise_value_error(/dropout must be in/)
    end
  end
end
