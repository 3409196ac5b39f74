# frozen_string_literal: true

require "json"

RSpec.describe "layers and fits, beside PyTorch", numerics: :tensorflow do
  include CentralDifferences

  include_context "with files"

  fixtures = JSON.parse(File.read(File.expand_path("../fixtures/layers.json", __dir__)))

  def tf = TensorStream

  def wide(weights) = weights.transform_values { |value| TensorStreamRs::Tensor.new(value, dtype: :float64) }

  def build(entry, weights, type: :float64)
    layer = TensorStreamRs::Layers.module_eval(entry["source"]).load_weights(wide(weights), layout: :pytorch)
    x = tf.placeholder(entry["x_gradient"] ? type : :int32, [nil, *shape_of(entry["x"]).drop(1)])
    [layer, x, binding.then { |scope| scope.eval(entry["call"]) }]
  end

  fixtures["layers"].each do |entry|
    describe "#{entry["source"]}, as #{entry["call"]}" do
      it "gives its output and gradients" do
        layer, x, y = build(entry, entry["weights"])
        expect(y.shape.to_a.drop(1)).to eq(shape_of(entry["y"]).drop(1))
        loss = tf.reduce_sum(y * tf.reshape(tf.cos(tf.range(tf.size(y)).cast(:float64)), tf.shape(y)))
        step = layer.variables.any? ? tf.train.GradientDescentOptimizer(1.0).minimize(loss) : tf.no_op
        output, gradient, = tf.session.run(y, tf.gradients(loss, x)[0], step, feed_dict: {x => entry["x"]})
        expect_close(output, entry["y"], tolerance: 1e-8)
        expect_close(gradient, entry["x_gradient"], tolerance: 1e-8) if entry["x_gradient"]
        layer.weights.values.zip(build(entry, entry["stepped"]).first.weights.values) { |ours, theirs| expect_close(ours.to_a, theirs.to_a, tolerance: 1e-7) }
      end

      next if entry["call"].include?("training")

      it "exports" do
        _, x, y = build(entry, entry["weights"], type: :float32)
        TensorStreamRs.export_onnx(scratch("a.onnx"), inputs: {x:}, outputs: {y:})
        expect_close(TensorStreamRs::Model.load(scratch("a.onnx")).predict({x: entry["x"]})["y"], entry["y"], tolerance: 1e-5)
      end
    end
  end

  fixtures["fits"].each do |entry|
    it "takes its steps with #{entry["options"]} #{entry["fit_options"]}" do
      options, fit_options = entry.values_at("options", "fit_options").map { |source| instance_eval("{#{source}}", __FILE__, __LINE__) }
      net = tf.layers::Dense.new(3).load_weights(entry["weights"], layout: :pytorch)
      trainer = TensorStreamRs::Trainer.new(net, optimizer: tf.train.GradientDescentOptimizer(0.5), **options)
      history = trainer.fit(entry["x"], entry["y"], epochs: 3, verbose: false, **fit_options)
      expect_close(history.map { |scores| scores[:loss] }, entry["losses"], tolerance: 1e-5)
      expect_close(trainer.predict(entry["x"], batch_size: 4), entry["outputs"], tolerance: 1e-5)
    end
  end
end
