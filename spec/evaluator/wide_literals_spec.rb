# frozen_string_literal: true

RSpec.describe "a literal beyond its partner's type" do
  include Graphs

  def value(tensor) = tf.session.run(tensor)

  # Each is given a tensor and a literal. Ruby's own Integers, which are unbounded, give the right value.
  operators = %i[+ - * / % < <= > >= == !=].to_h { |name| [name, name.to_proc] }
  functions = {
    add: :+, subtract: :-, multiply: :*, div: :/, floor_div: :/, mod: :%, less: :<, less_equal: :<=, greater: :>, greater_equal: :>=,
    equal: :==, not_equal: :!=, maximum: ->(*pair) { pair.max }, minimum: ->(*pair) { pair.min }, squared_difference: ->(a, b) { (a - b)**2 }
  }
  beyond = {
    uint8: [[10, 200, 255], [256, 1000, -1]], int8: [[-128, 5, 127], [128, -129]], int16: [[-300, 7, 30_000], [32_768]],
    uint16: [[1, 9, 30_000], [65_536, -2]], int32: [[-5, 7, 2**30], [2**31]], uint32: [[1, 7, 2**30], [2**32, -1]]
  }

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: numerics do
      beyond.each do |dtype, (items, literals)|
        literals.each do |literal|
          it "keeps #{literal} beside #{dtype}, on either side" do
            x = c(items, dtype:)
            operators.each do |name, right|
              expect([name, value(right.call(x, literal))]).to eq([name, items.map { |item| right.call(item, literal) }])
            end
            functions.except(*(:squared_difference if literal > 2**15)).each do |name, right|
              got = value([tf.public_send(name, x, literal), tf.public_send(name, literal, x)])
              expect([name, *got]).to eq([name, items.map { right.to_proc.call(_1, literal) }, items.map { right.to_proc.call(literal, _1) }])
            end
          end
        end
      end

      {
        "256 - pixels" => [246, 56],
        "256 > pixels" => [true, true],
        "pixels / 256.0" => [10 / 256.0, 200 / 256.0],
        "pixels * 256.0 / 2" => [1280, 25_600],
        "pixels * [1, 256]" => [10, 51_200],
        "tf.where(pixels > 100, pixels, -1)" => [-1, 200],
        "tf.concat([pixels, [256]], 0)" => [10, 200, 256],
        "tf.stack([pixels, [256, -1]])" => [[10, 200], [256, -1]],
        "tf.matmul(tf.reshape(pixels, [1, 2]), [[65_536], [256]])" => [[706_560]],
        "tf.nn.bias_add(tf.reshape(pixels, [1, 2]), [-128, -128])" => [[-118, 72]],
        "tf.clip_by_value(pixels, -5, 100)" => [10, 100],
        "tf.clip_by_value(pixels, 300, 400)" => [300, 300],
        "tf.clip_by_value(pixels, -10, -5)" => [-5, -5],
        "tf.one_hot(0, 2, on_value: pixels[0], off_value: -1)" => [10, -1],
        "tf.cond(c(false), pixels[0], 256)" => 256,
        "c([0, 2**64 - 1], dtype: :uint64) > -1" => [true, true],
        "c([0, 2**64 - 1], dtype: :uint64) == 2**64 - 1" => [false, true],
        "c([0, 2**62], dtype: :int64) < 2**63" => [true, true],
        "(pixels - 128.0) / 128.0" => [-118 / 128.0, 72 / 128.0],
        "pixels * 2.0 + pixels" => [30, 600],
        "pixels**2.0" => [100, 40_000],
        "tf.subtract(pixels, [128.0, 1.0])" => [-118, 199],
        "tf.add(100.0, pixels)" => [110, 300],
        "c([-30_000], dtype: :int16) * 2.0" => [-60_000]
      }.each do |expression, want|
        it "gives #{want} for #{expression}" do
          expect(value(instance_eval("pixels = c([10, 200], dtype: :uint8); #{expression}", __FILE__, __LINE__))).to eq(want)
        end
      end
    end
  end

  it "gives the same on the Ruby evaluator" do
    pixels = c([10, 200], dtype: :uint8)
    expect(tf.session(:ruby_evaluator).run(pixels < 256, pixels / 256, pixels * 256)).to eq([[true, true], [0, 0], [2560, 51_200]])
  end

  it "leaves clipped pixels in their type" do
    expect(tf.clip_by_value(c([10, 200], dtype: :uint8), -1, 256).data_type).to eq(:uint8)
  end

  context "beside a narrow float", numerics: :tensorflow do
    let(:mask) { c([0.0, 1.0], dtype: :float16) }

    {
      "mask * -1e9" => [-0.0, -Graphs::INF],
      "-1e9 * mask" => [-0.0, -Graphs::INF],
      "tf.multiply(mask, [1e9, 1e9])" => [0.0, Graphs::INF],
      "tf.nn.softmax(mask * -1e9)" => [1.0, 0.0],
      "mask * 1024 / 131_072" => [0.0, 2.0**-7],
      "mask * 1024 * 2.0**-26" => [0.0, 2.0**-16],
      "mask / 2.0**-26 > 1" => [false, true],
      "mask < 1e-9" => [true, false],
      "mask * 60_000 - 70_000" => [-Graphs::INF, -10_000.0],
      "tf.cast(mask, :float32) * 1e39" => [0.0, Graphs::INF],
      "grad(mask * 131_072 * 2.0**-10, mask)" => [128.0, 128.0],
      "grad(mask / 131_072 * 1024, mask)" => [2.0**-7] * 2
    }.each do |expression, want|
      it "rounds #{expression} once" do
        expect(value(instance_eval(expression))).to be_values(want)
      end
    end

    it "keeps the type" do
      expect(tf.session.run(mask * -1e9, as: :tensor).dtype).to eq(:float16)
    end

    it "rounds what it assigns to a variable" do
      variable = tf.variable([60_000.0], dtype: :float16)
      session = started
      session.run(variable.assign([1e9]))
      expect(session.run(variable)).to eq([Graphs::INF])
    end

    it "survives a graph file" do
      name = (mask * -1e9).name
      yaml = TensorStream::Yaml.new.get_string(tf.get_default_graph)
      tf.reset_default_graph
      TensorStream::YamlLoader.new.load_from_string(yaml)
      expect(value(tf.get_default_graph[name])).to be_values([-0.0, -Graphs::INF])
    end
  end
end
