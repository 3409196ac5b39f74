# frozen_string_literal: true

# The right values are those of Ruby's own Integers.
RSpec.describe "integers under the default numerics", numerics: :ruby do
  include Graphs

  include_context "with files"

  let(:pixels) { c([10, 200, 250], dtype: :uint8) }
  let(:largest) { c(2**63 - 1, dtype: :int64) }

  def overflow = raise_execution_error(/integer overflow/)

  describe "in arithmetic" do
    it "average two images" do
      expect(evaluate((pixels + pixels) / 2)).to eq([10, 200, 250])
    end

    it "centre pixels" do
      expect(evaluate(pixels - 128)).to eq([-118, 72, 122])
    end

    it "negate, square and raise to a power" do
      expect(evaluate(-pixels)).to eq([-10, -200, -250])
      expect(evaluate(tf.square(pixels))).to eq([100, 40_000, 62_500])
      expect(evaluate(pixels**7)).to eq([10**7, 200**7, 250**7])
    end

    it "leave the lowest int32 by its absolute value, and by its quotient with -1" do
      lowest = c(-2**31)

      expect(evaluate(tf.abs(lowest))).to eq(2**31)
      expect(evaluate(lowest / -1)).to eq(2**31)
    end

    it "reach both ends of int64" do
      expect(evaluate(c(-2)**63)).to eq(-2**63)
      expect(evaluate(largest - 1 + 1)).to eq(2**63 - 1)
    end

    it "go below zero from uint64, and beyond int64 with it" do
      expect(evaluate(c(5, dtype: :uint64) - 7)).to eq(-2)
      expect(evaluate(largest + 2**63)).to eq(2**64 - 1)
    end

    it "compare with a number beyond 64 bits" do
      expect(evaluate(largest < 2**70)).to be(true)
    end

    it "invert the bits of their declared type" do
      expect(evaluate(~pixels)).to eq([245, 55, 5])
      expect(evaluate(~c(5))).to eq(-6)
    end
  end

  describe "in totals" do
    it "sum a decoded image" do
      image = tf.image.decode_png(File.binread(fixture("images/rgb16.png")))

      expect(evaluate(tf.reduce_sum(image))).to eq(evaluate(image).flatten.sum)
    end

    it "multiply up to 13 factorial" do
      expect(evaluate(tf.reduce_prod(c((1..13).to_a)))).to eq(6_227_020_800)
    end

    it "scan" do
      expect(evaluate(tf.cumsum(pixels))).to eq([10, 210, 460])
      expect(evaluate(tf.cumprod(pixels, reverse: true))).to eq([500_000, 50_000, 250])
    end

    it "multiply matrices" do
      row = tf.reshape(pixels, [1, 3])

      expect(evaluate(tf.matmul(row, row, transpose_b: true))).to eq([[102_600]])
    end

    it "add up scattered values" do
      expect(evaluate(tf.scatter_nd([[0], [0], [0]], pixels, [2]))).to eq([460, 0])
    end

    it "may pass beyond 64 bits on the way to a result that fits" do
      expect(evaluate(tf.reduce_sum(tf.stack([largest, largest, -largest])))).to eq(2**63 - 1)
      expect(evaluate(tf.reduce_prod(c([2**62, 2**62, 2**62, 0])))).to eq(0)
      expect(evaluate(tf.matmul(c([[2**62, 2**62]]), c([[4], [-3]], dtype: :int64)))).to eq([[2**62]])
    end
  end

  describe "in a convolution" do
    def squared(number)
      pixel = c([[[[number]]]])
      tf.reshape(tf.nn.conv2d(pixel, pixel, [1, 1, 1, 1], "VALID"), [])
    end

    it "stay integers" do
      expect(evaluate(squared(4097) / 2)).to eql(4097**2 / 2)
    end

    it "outgrow their type" do
      expect(evaluate(squared(90_000_001))).to eql(90_000_001**2)
    end

    it "raise where a sum could lose its last digit" do
      expect { evaluate(squared(2**31 - 1)) }.to overflow
    end
  end

  describe "in casts" do
    it "lose a fraction that a variable of that very type holds" do
      count = tf.variable(0)
      session = started
      session.run(count.assign(2.5))

      expect(session.run(tf.cast(count, :int32))).to eql(2)
      expect(session.run(tf.cast(c([1, 3]) * count, :int32))).to eql([2, 7])
    end

    it "keep a value that the type cannot hold" do
      expect(evaluate(tf.cast(c([300, -1]), :uint8))).to eq([300, -1])
      expect(evaluate(tf.cast(c([3e10, -1.9]), :int32))).to eq([30_000_000_000, -1])
      expect(evaluate(tf.cast(c("5000000000"), :int32))).to eq(5_000_000_000)
    end

    it "keep a constant that its type cannot hold" do
      expect(evaluate(c([300, -1], dtype: :uint8))).to eq([300, -1])
      expect(evaluate(c(TensorStreamRs::Tensor.new([300]), dtype: :uint8))).to eq([300])
      expect(evaluate(tf.reduce_max(c(300, dtype: :uint8, shape: [2000, 2000])))).to eq(300)
      expect(evaluate(c(2**63))).to eq(2**63)
    end

    it "count beyond the type of a range" do
      expect(evaluate(tf.range(254, 258, dtype: :uint8))).to eq([254, 255, 256, 257])
    end

    it "refuse NaN, infinity and floats beyond 64 bits" do
      [Float::NAN, Float::INFINITY, 1e19].each do |number|
        expect { evaluate(tf.cast(c(number), :int32)) }.to be_refused(/NaN, infinite or beyond int64/)
      end
    end

    it "refuse to encode a sample that an image cannot hold" do
      brightened = tf.reshape(pixels + 100, [1, 1, 3])

      expect { evaluate(tf.image.encode_png(brightened)) }.to raise_value_error(/uint8 cannot hold 300/)
    end
  end

  describe "in feeds" do
    let(:fed) { tf.placeholder(:int32) }

    it "keep a timestamp in milliseconds" do
      expect(evaluate(fed + 0, feed_dict: {fed => 1_700_000_000_000})).to eq(1_700_000_000_000)
    end

    it "keep the values of a wider Tensor, alone or as a row" do
      wide = TensorStreamRs::Tensor.new([1, 2**40])

      expect(evaluate(fed * 2, feed_dict: {fed => wide})).to eq([2, 2**41])
      expect(evaluate(fed * 2, feed_dict: {fed => [[3, 4], wide]})).to eq([[6, 8], [2, 2**41]])
    end

    it "are refused beyond 64 bits" do
      expect { evaluate(fed, feed_dict: {fed => 2**64}) }.to raise_value_error(/more than 64 bits/)
      expect { evaluate(fed, feed_dict: {fed => [-1, 2**63]}) }.to raise_value_error(/more than 64 bits/)
    end
  end

  describe "in loops and branches" do
    def doubled(start, times)
      _, result = tf.while_loop(->(i, _) { i < times }, ->(i, n) { [i + 1, n * 2] }, [0, start])
      result
    end

    it "outgrow the type that they start with" do
      expect(evaluate(doubled(1, 62))).to eq(2**62)
      expect(evaluate(doubled(pixels, 3))).to eq([80, 1600, 2000])
      expect(evaluate(tf.scan(->(sum, pixel) { sum + pixel }, pixels))).to eq([10, 210, 460])
    end

    it "raise in the iteration that leaves 64 bits" do
      expect { evaluate(doubled(1, 100)) }.to be_refused(/integer overflow.*in iteration 63/)
    end

    it "ignore an overflow in the branch that is not taken" do
      step = ->(i, n) { [i + 1, tf.cond(n < 2**62, n * 2, n + 1)] }
      _, last = tf.while_loop(->(i, _) { i < 100 }, step, [0, 1])

      expect(evaluate(last)).to eq(2**62 + 38)
    end

    it "stack rows of which only some were widened" do
      kept = ->(pixel) { tf.boolean_mask(tf.stack([pixel]), [pixel > 0]) }
      rows = tf.map_fn(->(pixel) { tf.cond(pixel > 100, kept.call(pixel) * 2, kept.call(pixel)) }, pixels)

      expect(evaluate(rows)).to eq([[10], [400], [500]])
    end
  end

  describe "beyond 64 bits" do
    it "raise in arithmetic" do
      expect { evaluate(largest + 1) }.to overflow
      expect { evaluate(-largest - 2) }.to overflow
      expect { evaluate(c(3)**40) }.to overflow
      expect { evaluate(c(2**64 - 1, dtype: :uint64) + 1) }.to overflow
    end

    it "raise in totals" do
      twice = tf.stack([largest, largest])

      expect { evaluate(tf.reduce_sum(twice)) }.to overflow
      expect { evaluate(tf.reduce_prod(c((1..21).to_a))) }.to overflow
      expect { evaluate(tf.cumsum(twice)) }.to overflow
      expect { evaluate(tf.matmul(tf.reshape(twice, [1, 2]), [[1], [1]])) }.to overflow
      expect { evaluate(tf.scatter_nd([[0], [0]], twice, [1])) }.to overflow
    end

    it "raise as constants, and are not rounded to floats" do
      expect { evaluate(c(2**70 + 1)) }.to raise_value_error(/more than 64 bits/)
      expect { evaluate(c(3) * 2**70) }.to raise_value_error(/more than 64 bits/)
    end

    it "blame the op that overflowed, though it is fused with later ones" do
      fed = tf.placeholder(:int64)
      result = tf.multiply(fed, fed, name: "guilty") - 1

      expect { evaluate(result, feed_dict: {fed => [2**40] * 100}) }.to be_refused(/guilty/)
    end
  end

  describe "as Tensors" do
    it "have their declared type if they fit it, and are int64 otherwise" do
      expect(evaluate(pixels + 5, as: :tensor).dtype).to eq(:uint8)
      expect(evaluate(pixels + 6, as: :tensor)).to eq(TensorStreamRs::Tensor.new([16, 206, 256], dtype: :int64))
    end

    it "are not widened to take their maximum or their sum" do
      image = tf.placeholder(:uint8)
      feed_dict = {image => TensorStreamRs::Tensor.new(shape: [1000, 1000], dtype: :uint8)}
      plan = TensorStreamRs.explain([tf.reduce_max(image), tf.reduce_sum(image)], feed_dict:)

      expect(plan.steps.map(&:kernel)).to eq(%w[reduce_max sum])
    end
  end

  context "when the numerics are TensorFlow's", numerics: :tensorflow do
    it "wrap at their declared width" do
      expect(evaluate(pixels + 100)).to eq([110, 44, 94])
      expect(evaluate(tf.reduce_sum(pixels))).to eq(204)
      expect(evaluate(tf.cast(c([255, 256, -1]), :uint8))).to eq([255, 0, 255])
      expect(evaluate(c(-2**31) / -1)).to eq(-2**31)
      expect(evaluate(tf.abs(c(-128, dtype: :int8)))).to eq(-128)
      expect(evaluate(largest + 1)).to eq(-2**63)
    end

    it "are refused as a feed that does not fit" do
      fed = tf.placeholder(:int32)

      expect { evaluate(fed, feed_dict: {fed => 2**31}) }.to raise_value_error(/int32 cannot hold 2147483648/)
    end
  end
end
