# frozen_string_literal: true

RSpec.describe "a 1x1 convolution before a depthwise one" do
  include Graphs

  let(:x) { tf.placeholder(:float32) }
  let(:feed_dict) { {x => whole_numbers(2, 45, 30, 6)} }
  let(:wide) { tf.nn.relu(tf.nn.conv2d(x, weights(1, 1, 6, 40), 1, "SAME") * weights(40) + weights(1, 40)) }

  # Their sums are exact in any order.
  def whole_numbers(*shape)
    random = Random.new(shape.sum)
    TensorStreamRs::Tensor.new(shape:) { random.rand(-2..2).to_f }
  end

  def weights(*shape) = c(whole_numbers(*shape))

  def kernels(fetches) = TensorStreamRs.explain(fetches, feed_dict:).steps.map(&:kernel)

  def depthwise(images, size: 3, stride: 1, padding: "SAME", channels: 40, multiplier: 1)
    tf.nn.depthwise_conv2d(images, weights(size, size, channels, multiplier), stride, padding)
  end

  # With the wide image fetched too, the convolutions stay apart.
  def computed_apart(result) = evaluate([result, wide], feed_dict:).first

  [[3, 1, "SAME"], [3, 2, "SAME"], [5, 2, "VALID"], [2, 3, "SAME"]].each do |size, stride, padding|
    it "is one step with a window of #{size}, a stride of #{stride} and #{padding} padding" do
      result = tf.nn.relu6(depthwise(wide, size:, stride:, padding:) + weights(1, 1, 40))

      expect(kernels(result)).to eq(["conv2d+scale+bias+relu+depthwise_conv2d+bias+relu6"])
      expect(evaluate(result, feed_dict:)).to eq(computed_apart(result))
    end
  end

  it "stays apart if its result is read elsewhere" do
    expect(kernels([depthwise(wide), wide])).to eq(["conv2d+scale+bias+relu", "depthwise_conv2d"])
  end

  it "stays apart from several filters for each channel" do
    expect(kernels(depthwise(wide, multiplier: 2))).to eq(["conv2d+scale+bias+relu", "depthwise_conv2d"])
  end

  it "follows a reshape between them" do
    results = [[1, 60, 45, 40], [2, 45, 60, 20]].map { |shape| depthwise(tf.reshape(wide, shape), channels: shape.last) }

    results.each { |result| expect(evaluate(result, feed_dict:)).to eq(computed_apart(result)) }
  end
end
