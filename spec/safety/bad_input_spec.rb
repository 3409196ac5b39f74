# frozen_string_literal: true

RSpec.describe "bad input" do
  include_context "with hazards"

  let(:x) { ts.placeholder(:float32, shape: [nil, 2], name: "x") }
  let(:n) { ts.placeholder(:int32, name: "n") }

  execution = TensorStream::Evaluator::EvaluatorExcecutionException

  {
    "ragged" => [[[1, 2], [3]], /expected an Array of 2 at \[1\]/],
    "partly nil" => [[[1, nil]], /expected a number at \[0\]\[1\], but found nil/],
    "nil" => [nil, /needs a value/],
    "textual" => [[["1", "2"]], /expected a number .* String/],
    "self-containing" => [[].tap { |array| array << array }, /contains itself/],
    "of another shape" => [[[1, 2, 3]], /expected a value of shape \[nil, 2\], not \[1, 3\]/],
    "complex" => [[[1i, 2]], /expected a number .* Complex/]
  }.each do |kind, (feed, expectation)|
    it "names a placeholder whose feed is #{kind}, and then works" do
      y = x * 2.0
      expect { session.run(y, feed_dict: {x => feed}) }.to raise_error(TensorStream::ValueError, a_string_including('"x"').and(match(expectation)))
      expect(session.run(y, feed_dict: {x => [[1, 2]]})).to eq([[2.0, 4.0]])
    end
  end

  {
    "axis" => [-> { ts.reduce_sum(x, n, name: "culprit") }, 5, TensorStream::InvalidArgumentError, "axis 5 is outside [-2, 2)"],
    "index" => [-> { ts.gather(x, n, name: "culprit") }, 5, execution, "index 5 is outside [0, 1)"],
    "shape" => [-> { ts.reshape(x, n, name: "culprit") }, [5], execution, "cannot reshape 2 elements to [5]"],
    "divisor" => [-> { ts.div(ts.constant(1), n, name: "culprit") }, 0, execution, "integer division by zero"]
  }.each do |kind, (build, value, error, expectation)|
    it "names the op that got a bad #{kind}" do
      expect { session.run(instance_exec(&build), feed_dict: {x => [[1, 2]], n => value}) }.to raise_error(error, a_string_including("culprit", expectation))
    end
  end

  [Float::NAN, Float::INFINITY].each do |odd|
    it "refuses #{odd} as an integer feed, an index, a label or a size" do
      number, table = ts.placeholder(:float32), ts.constant([[1.0, 2.0]])
      expect { session.run(n, feed_dict: {n => [1, odd]}) }.to raise_error(TensorStream::ValueError, /expected a number at \[1\], but found #{odd}/)
      expect { session.run(n, feed_dict: {n => TensorStreamRs::Tensor.new([odd])}) }.to raise_error(TensorStream::ValueError, /int32 values, not NaN or infinity/)
      helper = Object.new.extend(TensorStream::OpHelper)
      [[:gather, table, number], [:sparse_softmax_cross_entropy_with_logits, table, number], [:zeros, number]].each do |op|
        expect { session.run(helper._op(*op), feed_dict: {number => [odd]}) }.to raise_error(execution, /NaN or infinit/)
      end
    end
  end

  it "refuses a label that is no class" do
    loss = ts.nn.sparse_softmax_cross_entropy_with_logits(labels: n, logits: x)
    expect { session.run(loss, feed_dict: {x => [[1, 2]], n => [2]}) }.to raise_error(execution, /cross_entropy.* label 2 is outside the range \[0, 2\)/)
  end

  it "refuses a damaged image" do
    file = ts.placeholder(:string)
    damaged = File.binread(File.expand_path("../fixtures/images/rgb16.png", __dir__))[0, 50]
    expect { session.run(ts.image.decode_png(file, name: "picture"), feed_dict: {file => damaged}) }.to raise_error(execution, /picture.*damaged PNG/)
  end

  it "leaves a variable as it was when its update fails" do
    table = ts.variable([[1.0], [2.0]])
    step = TensorStream::Train::GradientDescentOptimizer.new(1.0).minimize(ts.reduce_sum(ts.gather(table, n)))
    start
    expect { session.run(step, feed_dict: {n => [0, 2]}) }.to raise_error(execution, /index 2/)
    expect(table.read_value).to eq([[1.0], [2.0]])
  end

  it "lets an optimizer whose gradient has no shape yet turn an integer variable into floats" do
    count = ts.variable([4, 8], dtype: :int32)
    helper = Object.new.extend(TensorStream::OpHelper)
    step = helper._op(:apply_gradient_descent, count, 0.5, ts.reshape(ts.constant([1.0, 1.0]), n))
    start
    expect(session.run(step, count.assign_add(0), feed_dict: {n => [2]}).first).to eq([3.5, 7.5])
  end

  describe "beyond a limit" do
    def beyond(message) = raise_error(TensorStreamRs::LimitError, message)

    it "is a rank above 32" do
      expect { session.run(n, feed_dict: {n => 33.times.reduce(1) { |inner, _| [inner] }}) }.to beyond(/32/)
      expect { session.run(ts.zeros(n), feed_dict: {n => [1] * 33}) }.to beyond(/rank of 33/)
      expect(session.run(ts.rank(ts.zeros(n)), feed_dict: {n => [1] * 32})).to eq(32)
    end

    it "is a size that overflows" do
      expect { session.run(ts.zeros(n), feed_dict: {n => [2**30] * 3}) }.to beyond(/overflows/)
    end

    it "is more memory than the machine has" do
      expect { session.run(ts.random_uniform(n), feed_dict: {n => [2**25] * 2}) }.to beyond(/memory limit/)
    end

    it "is an allocation above memory_limit, be it a result, a feed or Ruby's Arrays" do
      TensorStreamRs.memory_limit = 100_000
      expect { session.run(ts.ones(n), feed_dict: {n => [200, 200]}) }.to beyond(/memory limit of 100000/)
      expect { session.run(n, feed_dict: {n => [[0] * 200] * 200}) }.to beyond(/memory limit/)
      expect { session.run(ts.ones(n), feed_dict: {n => [2**30, 0]}) }.to beyond(/memory limit/)
    end

    it "is an image that claims a huge size" do
      image = ts.image.decode_png(ts.constant(File.binread(File.expand_path("../fixtures/images/huge_claim.png", __dir__))))
      expect { session.run(image) }.to beyond(/claims/)
    end

    it "is a loop that piles up too much, in however small pieces" do
      row = ts.placeholder(:float32)
      final = ts.while_loop(->(i, _) { i > -1 }, ->(i, state) { [i + 1, ts.tanh(state)] }, [ts.constant(0), row]).last
      TensorStreamRs.memory_limit = 1_000_000
      TensorStreamRs.loop_limit = 500
      expect { session.run(ts.gradients(final, [row]), feed_dict: {row => [0.5] * 1000}) }.to beyond(/memory limit/)
    end

    it "is groups nested without end" do
      nested = 100.times.reduce(n) { |inner, _| Object.new.extend(TensorStream::OpHelper)._op(:no_op, inner, inner) }
      expect { session.run(nested, feed_dict: {n => 1}) }.to beyond(/nest too deeply/)
    end
  end
end
