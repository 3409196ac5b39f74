# frozen_string_literal: true

RSpec.describe "bad input" do
  include Graphs

  include_context "with hazards"
  include_context "with files"

  let(:x) { tf.placeholder(:float32, shape: [nil, 2], name: "x") }
  let(:n) { tf.placeholder(:int32, name: "n") }

  def run_with_n(fetch, value)
    session.run(fetch, feed_dict: {x => [[1, 2]], n => value})
  end

  describe "in a feed" do
    {
      "ragged" => [[[1, 2], [3]], /expected an Array of 2 at \[1\]/],
      "partly nil" => [[[1, nil]], /expected a number at \[0\]\[1\], but found nil/],
      "nil" => [nil, /needs a value/],
      "textual" => [[["1", "2"]], /expected a number .* String/],
      "self-containing" => [[].tap { |array| array << array }, /contains itself/],
      "of another shape" => [[[1, 2, 3]], /expected a value of shape \[nil, 2\], not \[1, 3\]/],
      "complex" => [[[1i, 2]], /expected a number .* Complex/]
    }.each do |kind, (feed, cause)|
      it "names a placeholder whose feed is #{kind}, and then works" do
        doubled = x * 2.0

        expect { session.run(doubled, feed_dict: {x => feed}) }
          .to raise_value_error(a_string_including('"x"').and(matching(cause)))
        expect(session.run(doubled, feed_dict: {x => [[1, 2]]})).to eq([[2.0, 4.0]])
      end
    end
  end

  describe "to an op" do
    it "names the op that got a bad axis" do
      expect { run_with_n(tf.reduce_sum(x, n, name: "culprit"), 5) }
        .to raise_error(TensorStream::InvalidArgumentError, a_string_including("culprit", "axis 5 is outside [-2, 2)"))
    end

    it "names the op that got a bad index" do
      expect { run_with_n(tf.gather(x, n, name: "culprit"), 5) }
        .to raise_execution_error(a_string_including("culprit", "index 5 is outside [0, 1)"))
    end

    it "names the op that got a bad shape" do
      expect { run_with_n(tf.reshape(x, n, name: "culprit"), [5]) }
        .to raise_execution_error(a_string_including("culprit", "cannot reshape 2 elements to [5]"))
    end

    it "names the op that got a bad divisor" do
      expect { run_with_n(tf.div(c(1), n, name: "culprit"), 0) }
        .to raise_execution_error(a_string_including("culprit", "integer division by zero"))
    end

    it "refuses a label that is no class" do
      loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels: n, logits: x)

      expect { run_with_n(loss, [2]) }
        .to raise_execution_error(/cross_entropy.* label 2 is outside the range \[0, 2\)/)
    end

    it "refuses a damaged image" do
      file = tf.placeholder(:string)
      picture = tf.image.decode_png(file, name: "picture")
      cut_short = File.binread(fixture("images/rgb16.png"), 50)

      expect { session.run(picture, feed_dict: {file => cut_short}) }.to raise_execution_error(/picture.*damaged PNG/)
    end
  end

  [Float::NAN, Float::INFINITY].each do |non_finite|
    describe "that is #{non_finite}" do
      let(:number) { tf.placeholder(:float32) }
      let(:table) { c([[1.0, 2.0]]) }
      let(:feed_dict) { {number => [non_finite]} }

      it "is refused as an integer in a fed Array" do
        expect { run_with_n(n, [1, non_finite]) }
          .to raise_value_error(/expected a number at \[1\], but found #{non_finite}/)
      end

      it "is refused as an integer in a fed Tensor" do
        expect { run_with_n(n, TensorStreamRs::Tensor.new([non_finite])) }
          .to raise_value_error(/int32 values, not NaN or infinity/)
      end

      it "is refused as an index" do
        expect { session.run(op(:gather, table, number), feed_dict:) }.to raise_execution_error(/NaN or infinit/)
      end

      it "is refused as a label" do
        loss = op(:sparse_softmax_cross_entropy_with_logits, table, number)

        expect { session.run(loss, feed_dict:) }.to raise_execution_error(/NaN or infinit/)
      end

      it "is refused as a size" do
        expect { session.run(op(:zeros, number), feed_dict:) }.to raise_execution_error(/NaN or infinit/)
      end
    end
  end

  it "leaves a variable as it was when its update fails" do
    table = tf.variable([[1.0], [2.0]])
    step = TensorStream::Train::GradientDescentOptimizer.new(1.0).minimize(tf.reduce_sum(tf.gather(table, n)))
    initialize_variables

    expect { run_with_n(step, [0, 2]) }.to raise_execution_error(/index 2/)
    expect(table.read_value).to eq([[1.0], [2.0]])
  end

  it "lets an optimizer whose gradient has no shape yet turn an integer variable into floats" do
    count = tf.variable([4, 8], dtype: :int32)
    step = op(:apply_gradient_descent, count, 0.5, tf.reshape(c([1.0, 1.0]), n))
    initialize_variables

    updated, _ = run_with_n([step, count.assign_add(0)], [2])
    expect(updated).to eq([3.5, 7.5])
  end

  describe "beyond a limit" do
    def raise_limit_error(message) = raise_error(TensorStreamRs::LimitError, message)

    it "is a feed of a rank above 32" do
      deep = 33.times.reduce(1) { |inner, _| [inner] }

      expect { run_with_n(n, deep) }.to raise_limit_error(/32/)
    end

    it "is a result of a rank above 32" do
      expect { run_with_n(tf.zeros(n), [1] * 33) }.to raise_limit_error(/rank of 33/)
      expect(run_with_n(tf.rank(tf.zeros(n)), [1] * 32)).to eq(32)
    end

    it "is a size that overflows" do
      expect { run_with_n(tf.zeros(n), [2**30] * 3) }.to raise_limit_error(/overflows/)
    end

    it "is more memory than the machine has" do
      expect { run_with_n(tf.random_uniform(n), [2**25] * 2) }.to raise_limit_error(/memory limit/)
    end

    context "with a memory_limit" do
      before { TensorStreamRs.memory_limit = 100_000 }

      it "is a larger result" do
        expect { run_with_n(tf.ones(n), [200, 200]) }.to raise_limit_error(/memory limit of 100000/)
      end

      it "is a larger feed" do
        expect { run_with_n(n, [[0] * 200] * 200) }.to raise_limit_error(/memory limit/)
      end

      it "is an empty result whose Ruby Arrays would be larger" do
        expect { run_with_n(tf.ones(n), [2**30, 0]) }.to raise_limit_error(/memory limit/)
      end
    end

    it "is an image that claims a huge size" do
      image = tf.image.decode_png(c(File.binread(fixture("images/huge_claim.png"))))

      expect { session.run(image) }.to raise_limit_error(/claims/)
    end

    it "is a loop that piles up too much, in however small pieces" do
      row = tf.placeholder(:float32)
      _, final = tf.while_loop(->(i, _) { i > -1 }, ->(i, state) { [i + 1, tf.tanh(state)] }, [c(0), row])
      TensorStreamRs.memory_limit = 1_000_000
      TensorStreamRs.loop_limit = 500

      expect { session.run(grad(final, row), feed_dict: {row => [0.5] * 1000}) }.to raise_limit_error(/memory limit/)
    end

    it "is groups nested without end" do
      nested = 100.times.reduce(n) { |inner, _| op(:no_op, inner, inner) }

      expect { run_with_n(nested, 1) }.to raise_limit_error(/nest too deeply/)
    end
  end
end
