# frozen_string_literal: true

RSpec.describe "declared types and literals" do
  include Graphs
  include RubyProcess

  # The type that a node declares, and the value that a run gives, with its Integers and Floats.
  matcher :be_tensor do |dtype, value|
    match do |node|
      @actual_value = TensorStream.session.run(node)
      node.data_type == dtype && @actual_value.eql?(value)
    end
    failure_message { |node| "expected #{dtype} #{value.inspect}, got #{node.data_type} #{@actual_value.inspect}" }
  end

  let(:integers) { c([1, 3]) }
  let(:floats) { c([1.0, 3.0]) }

  describe "of functions" do
    it "heed dtype:" do
      expect(tf.ones([2], dtype: :int32)).to be_tensor(:int32, [1, 1])
      expect(tf.zeros([2], dtype: :int8)).to be_tensor(:int8, [0, 0])
      expect(tf.range(2, dtype: :float64)).to be_tensor(:float64, [0.0, 1.0])
    end

    %i[random_normal random_uniform truncated_normal].each do |function|
      it "heed dtype: in #{function}" do
        expect(tf.public_send(function, [1], dtype: :float64).data_type).to be(:float64)
      end
    end

    it "make a range with a fractional step a float" do
      expect(tf.range(1, 2, 0.5)[1]).to be_tensor(:float32, 1.5)
    end

    it "make indices integers" do
      expect(tf.argmax(floats)).to be_tensor(:int32, 1)
      expect(tf.cast(tf.argmax(floats), :float32)).to be_tensor(:float32, 1.0)
      expect(tf.top_k(floats)[1]).to be_tensor(:int32, [1])
      expect(tf.setdiff1d(floats, c([1.0]))[1]).to be_tensor(:int32, [1])
    end

    it "make a size an integer" do
      four = c([1.0, 3.0, 4.0, 8.0])

      expect(tf.size(c([1.0, 3.0, 4.0]))).to be_tensor(:int32, 3)
      expect(tf.size(c([1.0, 3.0, 4.0])) / 2.0).to be_tensor(:float32, 1.5)
      expect(evaluate(four / tf.size(four))).to eq([0.25, 0.75, 1.0, 2.0])
      expect { tf.div(four, tf.size(four)) }.to raise_value_error(/dtypes are different/)
    end

    it "make comparisons booleans" do
      expect(integers >= 2).to be_tensor(:boolean, [false, true])
      expect(integers != 1).to be_tensor(:boolean, [false, true])
    end
  end

  describe "of two tensors" do
    it "promote an integer that meets a float" do
      expect(integers * c(0.5)).to be_tensor(:float32, [0.5, 1.5])
      expect(tf.cast(integers * c(0.5), :int32)).to be_tensor(:int32, [0, 1])
      expect(tf.cast(tf.cond(c(false), c(1), c(2.5)), :int32)).to be_tensor(:int32, 2)
    end

    it "widen a signed and an unsigned integer to hold both" do
      expect(c(200, dtype: :uint8) + c(100, dtype: :int8)).to be_tensor(:int16, 300)
    end

    it "let integers of two widths meet" do
      matches = tf.equal(tf.argmax(c([[1.0, 3.0]]), 1), c([1], dtype: :int64))

      expect(evaluate(matches)).to eq([true])
    end

    it "let a variable that began as an Array of Integers be used as integers or as floats" do
      counts = tf.variable([1, 3])
      evaluate(counts.initializer)

      expect(evaluate(tf.add(counts, c([1, 1])))).to eql([2, 4])
      expect(evaluate(tf.cast(tf.identity(counts), :float32))).to eql([1.0, 3.0])
    end

    it "must agree in a function" do
      expect { tf.add(c(1), c(1.0)) }.to raise_value_error(/dtypes are different/)
    end
  end

  it "name the line of an operand of the wrong type" do
    line = "#{__FILE__}:#{__LINE__ + 1}"
    expect { tf.sin(tf.constant(1)) }.to raise_value_error(a_string_including(line))
  end

  describe "of a literal beside a tensor" do
    it "promote integers if it has a fraction" do
      expect(integers * 0.5).to be_tensor(:float32, [0.5, 1.5])
      expect(integers - [1, 0.5]).to be_tensor(:float32, [0.0, 2.5])
      expect(integers % 2.5).to be_tensor(:float32, [1.0, 0.5])
      expect(c([1, 2]) < 1.5).to be_tensor(:boolean, [true, false])
      expect(tf.add(0.5, integers)).to be_tensor(:float32, [1.5, 3.5])
    end

    it "leave integers as they are for a whole Float" do
      expect(integers * 2.0).to be_tensor(:int32, [2, 6])
    end

    it "divide as Ruby's numbers do" do
      expect(integers / 2.0).to be_tensor(:float32, [0.5, 1.5])
      expect(integers / 2).to be_tensor(:int32, [0, 1])
      expect(tf.div(3.0, c(2))).to be_tensor(:float32, 1.5)
    end

    it "take a Rational" do
      expect(c(1.0) * Rational(1, 4)).to be_tensor(:float32, 0.25)
    end

    it "widen for a large Integer" do
      expect(c(1) + 2**40).to be_tensor(:int64, 2**40 + 1)
    end

    it "stay in float64 beside a float64" do
      x = c(0.1, dtype: :float64)
      nodes = [
        x.public_send(:==, 0.1),
        tf.multiply(x, 0.1),
        tf.squared_difference(0.1, x),
        tf.variable(x).assign(0.1),
        tf.stack([0.1, x])
      ]

      expect(nodes.flat_map(&:inputs).map(&:data_type).uniq).to eq([:float64])
    end
  end

  describe "of a literal on the left" do
    it "divide, and do not multiply" do
      expect(6.0 / c(2.0)).to be_tensor(:float32, 3.0)
      expect(6 / c(4.0)).to be_tensor(:float32, 1.5)
      expect([6, 9] / c(2.0)).to be_tensor(:float32, [3.0, 4.5])
      expect([6.0, 9.0] / 2).to be_tensor(:float32, [3.0, 4.5])
    end

    it "follow the rules of one on the right" do
      expect(1 - c(0.25, dtype: :float64)).to be_tensor(:float64, 0.75)
      expect(0.5 * integers).to be_tensor(:float32, [0.5, 1.5])
      expect(2 < integers).to be_tensor(:boolean, [false, true]) # standard:disable Style/YodaCondition
    end
  end

  describe "of constants" do
    it "are floats if any element is" do
      expect(c([1.5, 2])).to be_tensor(:float32, [1.5, 2.0])
      expect([1, 2.5].t).to be_tensor(:float32, [1.0, 2.5])
    end

    it "see tensors among the elements" do
      expect([[c(1), 2], [3, 4]].t + 1).to be_tensor(:int32, [[2, 3], [4, 5]])
    end

    it "truncate to an integer type" do
      expect(c(-3.9, dtype: :int8)).to be_tensor(:int8, -3)
    end

    it "keep false" do
      expect(tf.identity(c(false))).to be_tensor(:boolean, false)
      expect(tf.logical_and(c(true), c(false))).to be_tensor(:boolean, false)
      expect(c(false, shape: [2])).to be_tensor(:boolean, [false, false])
      expect(c(false, dtype: :float32)).to be_tensor(:float32, 0.0)
    end

    it "lay values out in a shape" do
      cube = [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]

      expect(c([*1..12], shape: [2, 3, 2])).to be_tensor(:int32, cube)
      expect(c([[1, 2], [3, 4]], shape: [4])).to be_tensor(:int32, [1, 2, 3, 4])
    end

    it "fill a shape with the last value" do
      expect(c([1, 2], shape: [2, 2])).to be_tensor(:int32, [[1, 2], [2, 2]])
    end

    it "keep an empty shape" do
      expect(tf.shape(c([], shape: [0, 3]))).to be_tensor(:int32, [0, 3])
      expect(tf.shape(c(1.0, shape: [2, 0, 3]))).to be_tensor(:int32, [2, 0, 3])
    end

    it "refuse an Array that contains itself" do
      array = []
      array << array

      expect { c(array) }.to raise_value_error(/contains itself/)
    end
  end

  describe "with op_patch" do
    op_patch = "tensor_stream/monkey_patches/op_patch"

    {
      "before" => ["tensor_stream_rs/support/host", op_patch, "tensor_stream_rs"],
      "after" => ["tensor_stream_rs", op_patch]
    }.each do |order, features|
      it "divide, and leave Ruby's own arithmetic alone, when it is loaded #{order} the gem" do
        program = <<~RUBY
          #{features}.each { |feature| require feature }
          p 7 / 2, 7.0 / 2, 7 % 4, 2**3, [1] + [2]
          p (6 / 2.t).run, ([6.0] / 4.0.t).run, (0.5 * 3.t).run, (6.0 / 2.0.t).run
        RUBY
        lines = output_of_ruby(program).lines(chomp: true)

        expect(lines.take(5)).to eq(["3", "3.5", "3", "8", "[1, 2]"])
        expect(lines.drop(5)).to eq(["3", "[1.5]", "1.5", "3.0"])
      end
    end
  end
end
