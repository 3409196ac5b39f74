# frozen_string_literal: true

RSpec.describe "a literal beyond its partner's type" do
  include Graphs

  let(:pixels) { c([10, 200], dtype: :uint8) }

  operators = %i[+ - * / % < <= > >= == !=]
  # What each function is for Ruby's own Integers, which are unbounded.
  formulas = {
    add: :+, subtract: :-, multiply: :*, div: :/, floor_div: :/, mod: :%,
    less: :<, less_equal: :<=, greater: :>, greater_equal: :>=, equal: :==, not_equal: :!=,
    maximum: ->(a, b) { [a, b].max },
    minimum: ->(a, b) { [a, b].min },
    squared_difference: ->(a, b) { (a - b)**2 }
  }.transform_values(&:to_proc)
  cases = [
    # type, elements, literals that it cannot hold
    [:uint8, [10, 200, 255], [256, 1000, -1]],
    [:int8, [-128, 5, 127], [128, -129]],
    [:int16, [-300, 7, 30_000], [32_768]],
    [:uint16, [1, 9, 30_000], [65_536, -2]],
    [:int32, [-5, 7, 2**30], [2**31]],
    [:uint32, [1, 7, 2**30], [2**32, -1]]
  ]

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      cases.each do |dtype, items, literals|
        literals.each do |literal|
          it "keeps #{literal} beside #{dtype} in every operator" do
            x = c(items, dtype:)

            operators.each do |operator|
              expected = items.map { |item| item.public_send(operator, literal) }
              expect(evaluate(x.public_send(operator, literal))).to eq(expected), "x #{operator} #{literal} is wrong"
            end
          end

          it "keeps #{literal} beside #{dtype} in every function, on either side" do
            x = c(items, dtype:)
            # The square of a larger literal would not fit the type that holds the literal.
            functions = (literal > 2**15) ? formulas.except(:squared_difference) : formulas

            functions.each do |name, formula|
              aggregate_failures(name.to_s) do
                expect(evaluate(tf.public_send(name, x, literal))).to eq(items.map { formula.call(_1, literal) })
                expect(evaluate(tf.public_send(name, literal, x))).to eq(items.map { formula.call(literal, _1) })
              end
            end
          end
        end
      end

      it "keeps its value on the left of an operator" do
        expect(evaluate(256 - pixels)).to eq([246, 56])
        expect(evaluate(256 > pixels)).to eq([true, true]) # standard:disable Style/YodaCondition
      end

      it "keeps its value in an Array" do
        expect(evaluate(pixels * [1, 256])).to eq([10, 51_200])
        expect(evaluate(tf.concat([pixels, [256]], 0))).to eq([10, 200, 256])
        expect(evaluate(tf.stack([pixels, [256, -1]]))).to eq([[10, 200], [256, -1]])
      end

      it "keeps its value as a weight or a bias" do
        row = tf.reshape(pixels, [1, 2])

        expect(evaluate(tf.matmul(row, [[65_536], [256]]))).to eq([[706_560]])
        expect(evaluate(tf.nn.bias_add(row, [-128, -128]))).to eq([[-118, 72]])
      end

      it "keeps its value as one of two alternatives" do
        expect(evaluate(tf.where(pixels > 100, pixels, -1))).to eq([-1, 200])
        expect(evaluate(tf.one_hot(0, 2, on_value: pixels[0], off_value: -1))).to eq([10, -1])
        expect(evaluate(tf.cond(c(false), pixels[0], 256))).to eq(256)
      end

      it "keeps its value as a bound" do
        expect(evaluate(tf.clip_by_value(pixels, -5, 100))).to eq([10, 100])
        expect(evaluate(tf.clip_by_value(pixels, 300, 400))).to eq([300, 300])
        expect(evaluate(tf.clip_by_value(pixels, -10, -5))).to eq([-5, -5])
      end

      it "compares exactly with 64-bit integers" do
        unsigned = c([0, 2**64 - 1], dtype: :uint64)

        expect(evaluate(unsigned > -1)).to eq([true, true])
        expect(evaluate(unsigned == 2**64 - 1)).to eq([false, true])
        expect(evaluate(c([0, 2**62], dtype: :int64) < 2**63)).to eq([true, true])
      end

      it "scales pixels as a Float" do
        expect(evaluate(pixels / 256.0)).to eq([10 / 256.0, 200 / 256.0])
        expect(evaluate(pixels * 256.0 / 2)).to eq([1280, 25_600])
        expect(evaluate((pixels - 128.0) / 128.0)).to eq([-118 / 128.0, 72 / 128.0])
      end

      it "does not wrap a result as a whole Float that the type could hold" do
        expect(evaluate(pixels * 2.0 + pixels)).to eq([30, 600])
        expect(evaluate(pixels**2.0)).to eq([100, 40_000])
        expect(evaluate(tf.subtract(pixels, [128.0, 1.0]))).to eq([-118, 199])
        expect(evaluate(tf.add(100.0, pixels))).to eq([110, 300])
        expect(evaluate(c([-30_000], dtype: :int16) * 2.0)).to eq([-60_000])
      end
    end
  end

  it "gives the same on the Ruby evaluator" do
    session = tf.session(:ruby_evaluator)

    expect(session.run(pixels < 256)).to eq([true, true])
    expect(session.run(pixels / 256)).to eq([0, 0])
    expect(session.run(pixels * 256)).to eq([2560, 51_200])
  end

  it "leaves clipped pixels in their type" do
    expect(tf.clip_by_value(pixels, -1, 256).data_type).to eq(:uint8)
  end

  context "beside a narrow float", numerics: :tensorflow do
    let(:mask) { c([0.0, 1.0], dtype: :float16) }
    let(:inf) { Float::INFINITY }

    it "is not infinite, so zero times it is zero" do
      expect(evaluate(mask * -1e9)).to be_values([-0.0, -inf])
      expect(evaluate(-1e9 * mask)).to be_values([-0.0, -inf])
      expect(evaluate(tf.multiply(mask, [1e9, 1e9]))).to be_values([0.0, inf])
      expect(evaluate(tf.cast(mask, :float32) * 1e39)).to be_values([0.0, inf])
    end

    it "masks a softmax" do
      expect(evaluate(tf.nn.softmax(mask * -1e9))).to be_values([1.0, 0.0])
    end

    it "may be huge where the result is not" do
      expect(evaluate(mask * 1024 / 131_072)).to be_values([0.0, 2.0**-7])
      expect(evaluate(mask * 60_000 - 70_000)).to be_values([-inf, -10_000.0])
    end

    it "may be tiny without turning into zero" do
      expect(evaluate(mask * 1024 * 2.0**-26)).to be_values([0.0, 2.0**-16])
      expect(evaluate(mask / 2.0**-26 > 1)).to eq([false, true])
      expect(evaluate(mask < 1e-9)).to eq([true, false])
    end

    it "keeps its value in a gradient" do
      expect(evaluate(grad(mask * 131_072 * 2.0**-10, mask))).to be_values([128.0, 128.0])
      expect(evaluate(grad(mask / 131_072 * 1024, mask))).to be_values([2.0**-7, 2.0**-7])
    end

    it "leaves the result in the narrow type" do
      expect(evaluate(mask * -1e9, as: :tensor).dtype).to eq(:float16)
    end

    it "is rounded when it is assigned to a variable" do
      variable = tf.variable([60_000.0], dtype: :float16)
      started.run(variable.assign([1e9]))

      expect(evaluate(variable)).to eq([inf])
    end

    it "survives a graph file" do
      name = (mask * -1e9).name
      yaml = TensorStream::Yaml.new.get_string(tf.get_default_graph)
      tf.reset_default_graph
      TensorStream::YamlLoader.new.load_from_string(yaml)

      expect(evaluate(tf.get_default_graph[name])).to be_values([-0.0, -inf])
    end
  end
end
