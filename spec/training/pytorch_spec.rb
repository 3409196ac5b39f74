# frozen_string_literal: true

require "json"

# spec/fixtures/layers.py records what PyTorch gives for each case, beside the Ruby that must give the same.
RSpec.describe "layers and fits, beside PyTorch", numerics: :tensorflow do
  include CentralDifferences

  include_context "with files"

  recordings = JSON.parse(File.read(File.expand_path("../fixtures/layers.json", __dir__)))

  def tf = TensorStream

  def sgd(rate) = tf.train.GradientDescentOptimizer(rate)

  recordings["layers"].each do |recorded|
    describe "#{recorded["source"]}, as #{recorded["call"]}" do
      let(:recorded) { recorded }
      let(:float_type) { :float64 }
      let(:layer) { layer_with(recorded["weights"]) }
      let(:x) do
        # An input that has no gradient is ids.
        type = recorded["x_gradient"] ? float_type : :int32
        tf.placeholder(type, [nil, *shape_of(recorded["x"]).drop(1)])
      end
      let(:y) { recorded_call(layer, x) }
      let(:feed_dict) { {x => recorded["x"]} }

      def layer_with(state_dict)
        tensors = state_dict.transform_values { |value| TensorStreamRs::Tensor.new(value, dtype: :float64) }
        TensorStreamRs::Layers.module_eval(recorded["source"]).load_weights(tensors, layout: :pytorch)
      end

      # The recorded call names `layer` and `x`.
      def recorded_call(layer, x) = instance_eval(recorded["call"], __FILE__, __LINE__)

      # Weighs each output differently, as the recording did.
      def loss_of(outputs)
        positions = tf.range(tf.size(outputs)).cast(:float64)
        tf.reduce_sum(outputs * tf.reshape(tf.cos(positions), tf.shape(outputs)))
      end

      def expect_weights(state_dict)
        wanted = layer_with(state_dict)
        recorded_call(wanted, x)
        wanted_weights = wanted.weights

        layer.weights.each do |path, weight|
          expect_close(weight.to_a, wanted_weights.fetch(path).to_a, path, tolerance: 1e-7)
        end
      end

      it "knows its output's shape" do
        expect(y.shape.to_a.drop(1)).to eq(shape_of(recorded["y"]).drop(1))
      end

      it "gives its output, its input's gradient, and its weights after a step" do
        loss = loss_of(y)
        step = layer.variables.any? ? sgd(1.0).minimize(loss) : tf.no_op
        output, gradient, _step = tf.session.run(y, tf.gradients(loss, x).first, step, feed_dict:)

        expect_close(output, recorded["y"], tolerance: 1e-8)
        expect_close(gradient, recorded["x_gradient"], tolerance: 1e-8) if recorded["x_gradient"]
        expect_weights(recorded["stepped"])
      end

      next if recorded["call"].include?("training")

      context "in float32" do
        let(:float_type) { :float32 }

        it "exports" do
          TensorStreamRs.export_onnx(scratch("a.onnx"), inputs: {x:}, outputs: {y:})
          outputs = TensorStreamRs::Model.load(scratch("a.onnx")).predict({x: recorded["x"]})

          expect_close(outputs["y"], recorded["y"], tolerance: 1e-5)
        end
      end
    end
  end

  describe "a fit" do
    def keywords(source) = instance_eval("{#{source}}", __FILE__, __LINE__)

    recordings["fits"].each do |recorded|
      it "takes its steps with #{recorded["options"]} #{recorded["fit_options"]}" do
        net = tf.layers::Dense.new(3).load_weights(recorded["weights"], layout: :pytorch)
        trainer = TensorStreamRs::Trainer.new(net, optimizer: sgd(0.5), **keywords(recorded["options"]))
        fit_options = keywords(recorded["fit_options"])
        history = trainer.fit(recorded["x"], recorded["y"], epochs: 3, verbose: false, **fit_options)

        expect_close(history.map { |scores| scores[:loss] }, recorded["losses"], tolerance: 1e-5)
        expect_close(trainer.predict(recorded["x"], batch_size: 4), recorded["outputs"], tolerance: 1e-5)
      end
    end
  end
end
