# frozen_string_literal: true

require_relative "recordings"

# spec/fixtures/make_fine_tuning.py wrote these models.
RSpec.describe "import_onnx with trainable:", numerics: :tensorflow do
  include_context "with recorded models"

  def variable_names = tf.trainable_variables.map(&:name)

  {
    "statistics_through_identity" => %w[w1 w2],
    "statistics_in_a_branch" => %w[w1 w2 w3],
    "statistics_through_a_loop" => %w[w1 w2],
    "statistics_in_a_function" => %w[w1 w2],
    "statistics_written_out" => %w[w1 w2],
    "statistics_equal_to_weights" => %w[w1 w2],
    "scales_through_concat" => %w[w],
    "sizes_from_floats" => %w[w],
    "bounds_and_thresholds" => %w[w],
    "infinite_mask" => %w[w],
    "lowest_mask" => %w[w],
    "bert_mask" => %w[w],
    "binary_mask" => %w[w]
  }.each do |name, weights|
    it "makes variables of only the weights in #{name}, and still gives ONNX Runtime's answer" do
      results = imported("fine_tuning/#{name}", trainable: true)

      expect(variable_names).to match_array(weights)
      expect_answers(results, "fine_tuning/#{name}", tolerance: 1e-5)
    end
  end

  %w[infinite_mask scales_through_concat].each do |name|
    it "keeps the outputs of #{name} whole and finite under weight decay" do
      recorded = recording("fine_tuning/#{name}")
      path = model_path("fine_tuning/#{name}")
      y = TensorStreamRs.import_onnx(path, inputs: {x: recorded["x"]}, trainable: true)["y"]
      step = TensorStream::Train::AdamWOptimizer.new(0.1, 0.5).minimize(tf.reduce_sum(tf.square(y)))
      session = started
      20.times { session.run(step) }

      result = session.run(y, as: :tensor)
      expect(result.shape).to eq(recorded["y"].shape)
      expect(result.to_a.flatten).to all(be_finite)
    end
  end

  it "leaves the averages of an exported BatchNorm alone" do
    net = TensorStreamRs::Layers::Sequential.new(TensorStreamRs::Layers::BatchNorm.new, name: "net")
    TensorStreamRs::Trainer.new(net, loss: :mse).export(scratch("norm.onnx"), example: [[1.0, 2.0]])
    TensorStreamRs.import_onnx(scratch("norm.onnx"), trainable: true)

    expect(variable_names).to contain_exactly("net/0/gamma", "net/0/beta")
  end

  it "finds the scale and the offset of Keras's batch norm, which a frozen graph writes out with no telling names" do
    TensorStreamRs.import_onnx(fixture("graphs/cnn.pb"), trainable: true)
    reads = variable_names.filter_map { |name| name[%r{batch_normalization/(\w+)}, 1] }

    # Keras casts the mean, the variance, the scale and the offset, in that order.
    expect(reads).to contain_exactly("Cast_2", "Cast_3")
  end

  it "takes the names of the initializers to train" do
    imported("fine_tuning/binary_mask", trainable: ["mask"])

    expect(variable_names).to eq(["mask"])
  end

  it "refuses a name that is no initializer's" do
    expect { imported("fine_tuning/binary_mask", trainable: ["scores"]) }
      .to raise_value_error(/no float initializer named "scores"/)
  end
end
