# frozen_string_literal: true

require "json"

RSpec.describe "TensorStream's ops", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  def result_of(...) = tf.session(:rust_evaluator).run(...)

  # Each row is an op, an expression of up to three inputs, those inputs, and NumPy's result or "error".
  numpy_file = File.expand_path("../fixtures/cases/numpy.json", __dir__)
  numpy_rows = JSON.parse(File.read(numpy_file, encoding: "UTF-8"), allow_nan: true).group_by { |row| row.first.to_sym }

  describe "beside NumPy" do
    def tensor((dtype, shape, values))
      TensorStreamRs::Tensor.new(values, dtype: dtype.to_sym).reshape(shape)
    end

    # The expressions name their inputs a, b and d, since c makes a constant.
    def build(expression, a = nil, b = nil, d = nil)
      binding.eval(expression) # standard:disable Security/Eval
    end

    # Constants are folded while planning, and feeds are not.
    def compute(expression, inputs, fed:)
      tensors = inputs.map { |input| tensor(input) }
      return result_of(build(expression, *tensors.map { |input| c(input) }), as: :tensor) unless fed

      placeholders = tensors.map { |input| tf.placeholder(input.dtype, shape: input.shape) }
      result_of(build(expression, *placeholders), feed_dict: placeholders.zip(tensors).to_h, as: :tensor)
    end

    def expect_numpys(result, wanted)
      if wanted.is_a?(Hash)
        wanted.fetch("outputs").each_with_index { |output, at| expect_numpys(result.fetch(at), output) }
        return
      end

      dtype, shape, values = wanted
      relative = {"float16" => 1e-3, "float32" => 2e-6}.fetch(dtype, 1e-13)
      expect(result).to have_attributes(dtype: dtype.to_sym, shape:)
      expect(result.reshape([-1]).to_a).to be_values(values, relative:)
    end

    numpy_rows.each do |name, rows|
      it "#{name} agrees, for feeds and for constants", :aggregate_failures do
        rows.product([true, false]) do |(_, expression, inputs, wanted), fed|
          aggregate_failures("#{expression} of #{inputs}, #{fed ? "fed" : "constant"}") do
            if wanted == "error"
              expect { compute(expression, inputs, fed:) }.to be_refused
            else
              expect_numpys(compute(expression, inputs, fed:), wanted)
            end
          end
        end
      end
    end
  end

  # These include the names of TensorStream 0.8. Each example is tagged with the op that it covers.
  without_numpy = describe "that NumPy has no counterpart of" do
    def initialized(value, **options)
      variable = tf.variable(value, **options)
      started
      variable
    end

    describe "for values" do
      it "const holds each type", op: :const do
        expect(result_of(c(0.1, dtype: :float16))).to be_values(0.0999755859375)
        expect(result_of(c(300, dtype: :uint8))).to eql(44)
        expect(result_of(c([["é", ""]]))).to eq([["é", ""]])
        expect(result_of(c([true]))).to eq([true])
      end

      it "placeholder converts its feed", op: :placeholder do
        x = tf.placeholder(:int8)

        expect(result_of(x, feed_dict: {x => [-1.9, 127]})).to eql([-1, 127])
      end

      it "variable_v2 holds each type", op: :variable_v2 do
        expect(result_of(initialized("a"))).to eq("a")
        expect(result_of(initialized([1, 3]))).to eql([1, 3])
        expect(result_of(initialized([true]))).to eq([true])
      end

      it "variable reads by name", op: :variable do
        expect(result_of(op(:variable, var_name: initialized(2.5).name, data_type: :float32))).to be_values(2.5)
      end

      it "assign gives the new value", op: :assign do
        expect(result_of(initialized([1.0]).assign([4.0]))).to be_values([4.0])
      end

      it "assign_add wraps in the variable's type", op: :assign_add do
        expect(result_of(initialized(250, dtype: :uint8).assign_add(10))).to eql(4)
      end

      it "assign_sub broadcasts", op: :assign_sub do
        expect(result_of(initialized([1.0, 2.0]).assign_sub(0.5))).to be_values([0.5, 1.5])
      end
    end

    describe "for training, from a weight of 1, slots of 0.5 and a gradient of 2" do
      {
        apply_gradient_descent: {slots: 0, inputs: [0.1, [2.0]], weight: 0.8},
        apply_momentum: {slots: 1, inputs: [0.1, [2.0], 0.9], weight: 1 - 0.1 * 2.45},
        apply_adagrad: {slots: 1, inputs: [0.1, [2.0]], weight: 1 - 0.2 / Math.sqrt(4.5)},
        apply_adadelta: {slots: 2, inputs: [0.1, 0.5, 0.25, [2.0]], weight: 1 - 0.2 * Math.sqrt(0.75 / 2.5)},
        apply_adam: {
          slots: 2, inputs: [0.5, 0.75, 0.1, 0.5, 0.75, 0.25, [2.0]], weight: 1 - 0.1 * 1.25 / (Math.sqrt(1.375) + 0.25)
        },
        apply_rms_prop: {slots: 2, inputs: [0.1, 0.5, 0.5, 0.25, [2.0]], weight: 0.75 - 0.2 / Math.sqrt(2.5)},
        apply_centered_rms_prop: {
          slots: 3, inputs: [0.1, 0.5, 0.5, 0.25, [2.0]], weight: 0.75 - 0.2 / Math.sqrt(2.5 - 1.25**2)
        }
      }.each do |name, row|
        it "#{name} follows its formula", op: name do
          weight = initialized([1.0])
          slots = Array.new(row[:slots]) { initialized([0.5]) }

          expect(result_of(op(name, weight, *slots, *row[:inputs]))).to be_values([row[:weight]])
        end
      end
    end

    describe "for control" do
      it "assert_equal gives nil when it holds", op: :assert_equal do
        expect(result_of(tf.assert_equal(c([["a"], ["a"]]), c("a")))).to be_nil
      end

      it "check_numerics passes finite values on", op: :check_numerics do
        expect(result_of(tf.check_numerics(c([1.0]), "here"))).to be_values([1.0])
      end

      it "case takes the true branch", op: :case do
        expect(result_of(tf.case(c(false) => c(1), c(true) => c(2), :default => c(3)))).to eql(2)
      end

      it "cond takes its predicate as an option", op: :cond do
        expect(result_of(op(:cond, c(1), c(2), pred: c(true)))).to eql(1)
        expect(result_of(op(:cond, c(1), c(2), pred: c(false)))).to eql(2)
      end

      it "case_grad passes a gradient to the taken branch alone", op: :case_grad do
        expect(result_of(op(:case_grad, 0, [true], c([1.0]), c([3.0])))).to be_values([3.0])
        expect(result_of(op(:case_grad, -1, [true], c([1.0]), c([3.0])))).to be_values([0.0])
      end

      it "flow_group gives nil", op: :flow_group do
        expect(result_of(tf.group([c(1), [c(2)]]))).to be_nil
      end

      it "no_op gives its inputs' values", op: :no_op do
        expect(result_of(op(:no_op, c(1), c([2.0])))).to be_values([1, [2.0]])
      end

      it "print shows its data and gives its input", op: :print do
        expect($stdout).to receive(:puts).with("at [2]")

        expect(result_of(tf.print(c(1), c([2]), message: "at"))).to eql(1)
      end
    end

    describe "for checkpoints" do
      %i[save_ts save_v2].product(%i[restore_ts restore_v2]) do |save, restore|
        it "#{restore} reads what #{save} wrote", op: [save, restore] do
          variable = initialized([-1, 2], dtype: :int32)
          path = scratch("model.ckpt")
          evaluate(op(save, path, variable))
          evaluate(variable.assign([0, 0]))
          evaluate(op(restore, path, variable.name))

          expect(result_of(variable)).to eql([-1, 2])
        end
      end
    end

    describe "for random numbers" do
      def expect_moments(draws, mean:, mean_square:)
        moments = result_of({mean: tf.reduce_mean(draws), mean_square: tf.reduce_mean(draws * draws)})

        expect(moments[:mean]).to be_within(0.05).of(mean)
        expect(moments[:mean_square]).to be_within(0.05).of(mean_square)
      end

      it "random_uniform fills its bounds", op: :random_uniform do
        expect_moments(tf.random_uniform([100_000], minval: -3, maxval: 3, seed: 1), mean: 0, mean_square: 3)
      end

      it "random_standard_normal has its mean and deviation", op: :random_standard_normal do
        expect_moments(tf.random_normal([100_000], mean: 1.0, stddev: 0.5**0.5, seed: 1), mean: 1, mean_square: 1.5)
      end

      it "truncated_normal is narrower than a normal", op: :truncated_normal do
        expect_moments(tf.truncated_normal([100_000], seed: 1), mean: 0, mean_square: 0.8)
      end

      it "glorot_uniform has a variance of 2 over its fans", op: :glorot_uniform do
        fans = 5 * 5 * (40 + 60)
        draws = op(:glorot_uniform, shape: [5, 5, 40, 60], seed: 1)

        expect_moments(draws * Math.sqrt(fans), mean: 0, mean_square: 2)
      end
    end

    describe "for images" do
      it "encode_png writes a PNG file", op: :encode_png do
        expect(result_of(tf.image.encode_png(c([[[1]]], dtype: :uint8)))[1, 3]).to eq("PNG")
      end

      it "decode_png reads it back", op: :decode_png do
        file = tf.image.encode_png(c([[[1, 2, 3]]], dtype: :uint8))

        expect(result_of(tf.image.decode_png(file, channels: 3))).to eql([[[1, 2, 3]]])
      end

      it "decode_jpg gives three channels by default", op: :decode_jpg do
        pixels = tf.image.decode_jpeg(File.binread(fixture("images/gray.jpg")))

        expect(result_of(tf.shape(pixels)[2])).to eql(3)
      end
    end
  end

  describe "that the Ruby evaluator has" do
    # Other specs register ops of their own.
    let(:shipped) do
      ops = TensorStream::Evaluator::RubyEvaluator.ops.select do |_, entry|
        entry[:block].source_location.first.match?(%r{/(tensor_stream/evaluator|lib/tensor_stream_rs)/})
      end
      ops.keys
    end

    it "are all on the Rust evaluator" do
      expect(shipped.size).to be >= 139
      expect(TensorStream::Evaluator::RustEvaluator.ops.keys).to include(*shipped)
    end

    it "are all covered here" do
      tagged = without_numpy.descendants.flat_map(&:examples).flat_map { |example| example.metadata[:op] }

      expect(numpy_rows.keys + tagged).to include(*shipped, :cond, :variable, :save_v2, :restore_v2)
    end
  end
end
