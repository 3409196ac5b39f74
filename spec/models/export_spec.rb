# frozen_string_literal: true

RSpec.describe "export_onnx" do
  include Graphs

  include_context "with files"

  let(:path) { scratch("model.onnx") }
  let(:x) { tf.placeholder(:float32, shape: [nil, 2]) }

  def export(**options) = TensorStreamRs.export_onnx(path, **options)

  def exported(**options)
    export(**options)
    TensorStreamRs::Model.load(path)
  end

  describe "the file" do
    it "has the variables' present values" do
      scale = tf.variable([1.0, 2.0])
      started.run(scale.assign([3.0, 4.0]))

      model = exported(inputs: {x:}, outputs: {y: x * scale})

      expect(model.predict({x: [[1, 1]]})).to eq("y" => [[3.0, 4.0]])
    end

    it "has only what the outputs need" do
      scale = tf.variable([1.0, 2.0])
      tf.variable(tf.ones([1000]), name: "unused")
      started

      export(inputs: {x:}, outputs: {y: x * scale})

      expect(File.size(path)).to be < 1000
    end

    it "may give one value twice, and an input as an output" do
      y = x * 3.0

      results = exported(inputs: {x:}, outputs: {y:, same: y, given: x}).predict({x: [[1, 2]]})

      expect(results).to eq("y" => [[3.0, 6.0]], "same" => [[3.0, 6.0]], "given" => [[1.0, 2.0]])
    end

    it "gives an unknown length a name" do
      model = exported(inputs: {x:}, outputs: {y: x + 1})

      expect(model.inputs).to eq([{name: "x", type: :float32, shape: ["x_0", 2]}])
    end

    it "has the metadata" do
      model = exported(inputs: {x:}, outputs: {y: x + 1}, metadata: {labels: "é"})

      expect(model.metadata).to eq("labels" => "é")
    end

    it "may start at any tensor" do
      hidden = tf.exp(x)

      model = exported(inputs: {hidden:}, outputs: {y: hidden + 1})

      expect(model.predict({hidden: [[1, 2]]})).to eq("y" => [[2.0, 3.0]])
    end
  end

  describe "branches and loops" do
    let(:count) { tf.placeholder(:int32, shape: []) }

    it "does not run a branch that is not taken" do
      row = tf.cond(count < tf.shape(x)[0], tf.gather(x, count), tf.zeros([2]))

      model = exported(inputs: {x:, count:}, outputs: {row:})

      expect(model.predict({x: [[1, 2]], count: 0})).to eq("row" => [1.0, 2.0])
      expect(model.predict({x: [[1, 2]], count: 3})).to eq("row" => [0.0, 0.0])
    end

    it "lets a loop's state grow" do
      append = ->(i, list) { [i + 1, tf.concat([list, [i / -2]], 0)] }
      _, grown = tf.while_loop(->(i, _) { i < count }, append, [0, tf.zeros([0], dtype: :int32)])

      model = exported(inputs: {count:}, outputs: {grown:})

      expect(model.predict({count: 0})).to eq("grown" => [])
      expect(model.predict({count: 3})).to eq("grown" => [0, -1, -1])
    end
  end

  # ONNX's checker refuses an output that has none.
  describe "an output's rank" do
    def declared_rank(y)
      export(inputs: {x:}, outputs: {y:})
      port = TensorStreamRs::Exchange::Onnx::SCHEMA.read(path).dig(:graph, :output, 0)
      port.dig(:type, :tensor_type, :shape)&.fetch(:dim, [])&.size
    end

    def thrice(start)
      tf.while_loop(->(i, _) { i < 3 }, ->(i, state) { [i + 1, yield(state)] }, [0, start]).last
    end

    it "is declared after a loop whose state grows" do
      grown = thrice(x) { |rows| tf.concat([rows, rows], 0) }

      expect(declared_rank(grown)).to eq(2)
    end

    it "is declared for what is computed from a loop's result" do
      squared = thrice(x) { |rows| rows * rows }

      expect(declared_rank(tf.reduce_sum(squared, 1))).to eq(1)
    end

    it "is declared where the axes are computed from constants" do
      axis = tf.negate(tf.constant(1))

      expect(declared_rank(tf.reduce_sum(x, axis))).to eq(1)
    end

    it "is not guessed where a loop changes it" do
      deepened = thrice(x) { |state| tf.expand_dims(state, 0) }

      expect { declared_rank(deepened) }.to raise_value_error(/needs the rank of y.*set_shape/)
    end
  end

  describe "an op that ONNX defines differently" do
    it "gives a range of floats the length that TensorFlow does" do
      limit = tf.placeholder(:float32, shape: [])

      model = exported(inputs: {limit:}, outputs: {y: tf.range(0.0, limit, 0.1)})

      expect(model.predict({limit: 0.3})["y"]).to be_values([0.0, 0.1, 0.2], absolute: 1e-7)
    end

    it "leaves a backward slice empty if it starts before the first element" do
      start = tf.placeholder(:int32, shape: [1])

      model = exported(inputs: {x:, start:}, outputs: {y: tf.strided_slice(x, start, [-99], [-1])})

      expect(model.predict({x: [[1, 2], [3, 4]], start: [-3]})["y"]).to eq([])
      expect(model.predict({x: [[1, 2], [3, 4]], start: [-2]})["y"]).to eq([[1.0, 2.0]])
    end

    [7, -7].each do |divisor|
      it "floors a quotient by #{divisor}, even near the integers' minimum" do
        a = tf.placeholder(:int32, shape: [nil])
        numbers = [-2**31, -2**31 + 1, -14, -1, 0, 13, 2**31 - 1]

        results = exported(inputs: {a:}, outputs: {y: a / divisor}).predict({a: numbers})

        expect(results["y"]).to eq(numbers.map { |number| number / divisor })
      end
    end
  end

  describe "a number that its type cannot hold" do
    let(:half) { tf.placeholder(:float16, shape: [nil]) }
    let(:infinity) { Float::INFINITY }

    def on_halves(y)
      model = exported(inputs: {half:}, outputs: {y:})
      model.predict({half: [0, 2.0**-20, 2.0**15, infinity]}, as: :tensor)["y"]
    end

    def float16(values) = TensorStreamRs::Tensor.new(values, dtype: :float16)

    it "is kept as a literal that is too large" do
      expect(on_halves(half * 2.0**30)).to eq(float16([0, 1024, infinity, infinity]))
    end

    it "is kept as a literal that is too small" do
      expect(on_halves(half * 2.0**-30)).to eq(float16([0, 0, 2.0**-15, infinity]))
    end

    it "is kept in a comparison" do
      expect(on_halves(half > 1e9).to_a).to eq([false, false, false, true])
    end

    it "is refused in a weight, which it would make infinite", numerics: :ruby do
      y = x * tf.constant([1e39, Float::NAN])

      expect { export(inputs: {x:}, outputs: {y:}) }.to raise_value_error(/too large for float32/)
    end

    it "is told from a weight that is infinite or NaN already", numerics: :ruby do
      y = x * tf.constant([infinity, Float::NAN])

      expect(exported(inputs: {x:}, outputs: {y:}).predict({x: [[1, 1]]})["y"]).to match([[infinity, be_nan]])
    end
  end

  describe "a graph that cannot be exported" do
    it "gets an error that names the node and the line that built it" do
      line = __LINE__ + 1
      y = tf.cumprod(x, name: "products")

      expect { export(inputs: {x:}, outputs: {y:}) }
        .to raise_value_error(/"products".*cannot export.*export_spec.rb:#{line}/)
    end

    it "leaves the old file as it was" do
      File.write(path, "old")

      expect { export(inputs: {x:}, outputs: {y: tf.cumprod(x)}) }.to raise_value_error(/cannot export/)
      expect(File.read(path)).to eq("old")
    end

    it "reads a variable that is not initialized" do
      y = x + tf.variable(0.0, name: "count")

      expect { export(inputs: {x:}, outputs: {y:}) }.to be_refused(/count.*initializ/)
    end

    it "changes a variable" do
      count = tf.variable(0.0)
      started
      y = tf.control_dependencies([count.assign_add(1.0)]) { x + count }

      expect { export(inputs: {x:}, outputs: {y:}) }.to raise_value_error(/changes a variable/)
    end

    it "needs a placeholder that is not among the inputs" do
      expect { export(inputs: {}, outputs: {y: x + 1}) }.to raise_value_error(/not among the inputs/)
    end

    it "shares a random value between branches" do
      noise = tf.random_uniform([])
      flag = tf.placeholder(:boolean, shape: [])
      outputs = {a: tf.cond(flag, noise, 0.0), b: tf.cond(flag, noise, 1.0)}

      expect { export(inputs: {flag:}, outputs:) }.to raise_value_error(/several branches/)
    end
  end

  describe "its arguments" do
    it "must have an output" do
      expect { export(inputs: {x:}, outputs: {}) }.to raise_value_error(/at least one output/)
    end

    it "must name the inputs" do
      expect { export(inputs: [x], outputs: {y: x}) }.to raise_value_error(/Hash of names and tensors/)
    end

    it "must not give an input and an output one name" do
      expect { export(inputs: {x:}, outputs: {x: x + 1}) }.to raise_value_error(/both named x/)
    end

    it "must have Strings as metadata" do
      expect { export(inputs: {x:}, outputs: {y: x}, metadata: {a: 1}) }.to raise_value_error(/Strings/)
    end
  end
end
