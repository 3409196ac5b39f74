# frozen_string_literal: true

require "open3"

RSpec.describe "declared types and literals" do
  def tf = TensorStream

  def c(...) = tf.constant(...)

  def run(fetch, **options) = tf.session.run(fetch, **options)

  {
    "tf.ones([2], dtype: :int32)" => [:int32, [1, 1]],
    "tf.zeros([2], dtype: :int8)" => [:int8, [0, 0]],
    "tf.range(2, dtype: :float64)" => [:float64, [0.0, 1.0]],
    "tf.range(1, 2, 0.5)[1]" => [:float32, 1.5],
    "tf.argmax(c([1.0, 3.0]))" => [:int32, 1],
    "tf.cast(tf.argmax(c([1.0, 3.0])), :float32)" => [:float32, 1.0],
    "tf.size(c([1.0, 3.0, 4.0]))" => [:int32, 3],
    "tf.size(c([1.0, 3.0, 4.0])) / 2.0" => [:float32, 1.5],
    "tf.top_k(c([1.0, 3.0]))[1]" => [:int32, [1]],
    "tf.setdiff1d(c([1.0, 3.0]), c([1.0]))[1]" => [:int32, [1]],
    "c([1, 3]) >= 2" => [:boolean, [false, true]],
    "c([1, 3]) != 1" => [:boolean, [false, true]],
    "c([1, 3]) * c(0.5)" => [:float32, [0.5, 1.5]],
    "tf.cast(c([1, 3]) * c(0.5), :int32)" => [:int32, [0, 1]],
    "c([1, 3]) * 0.5" => [:float32, [0.5, 1.5]],
    "c([1, 3]) * 2.0" => [:int32, [2, 6]],
    "c([1, 3]) / 2.0" => [:float32, [0.5, 1.5]],
    "c([1, 3]) / 2" => [:int32, [0, 1]],
    "c([1, 3]) - [1, 0.5]" => [:float32, [0.0, 2.5]],
    "c([1, 2]) < 1.5" => [:boolean, [true, false]],
    "c([1, 3]) % 2.5" => [:float32, [1.0, 0.5]],
    "tf.add(0.5, c([1, 3]))" => [:float32, [1.5, 3.5]],
    "tf.div(3.0, c(2))" => [:float32, 1.5],
    "c(1.0) * Rational(1, 4)" => [:float32, 0.25],
    "c(1) + 2**40" => [:int64, 2**40 + 1],
    "c([1.5, 2])" => [:float32, [1.5, 2.0]],
    "[1, 2.5].t" => [:float32, [1.0, 2.5]],
    "[[c(1), 2], [3, 4]].t + 1" => [:int32, [[2, 3], [4, 5]]],
    "c(-3.9, dtype: :int8)" => [:int8, -3],
    "tf.identity(c(false))" => [:boolean, false],
    "tf.logical_and(c(true), c(false))" => [:boolean, false],
    "c(false, shape: [2])" => [:boolean, [false, false]],
    "c(false, dtype: :float32)" => [:float32, 0.0],
    "c([*1..12], shape: [2, 3, 2])" => [:int32, [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]],
    "c([[1, 2], [3, 4]], shape: [4])" => [:int32, [1, 2, 3, 4]],
    "c([1, 2], shape: [2, 2])" => [:int32, [[1, 2], [2, 2]]],
    "tf.shape(c([], shape: [0, 3]))" => [:int32, [0, 3]],
    "tf.shape(c(1.0, shape: [2, 0, 3]))" => [:int32, [2, 0, 3]],
    "c(200, dtype: :uint8) + c(100, dtype: :int8)" => [:int16, 300],
    "tf.cast(tf.cond(c(false), c(1), c(2.5)), :int32)" => [:int32, 2],
    "6.0 / c(2.0)" => [:float32, 3.0],
    "6 / c(4.0)" => [:float32, 1.5],
    "[6, 9] / c(2.0)" => [:float32, [3.0, 4.5]],
    "[6.0, 9.0] / 2" => [:float32, [3.0, 4.5]],
    "1 - c(0.25, dtype: :float64)" => [:float64, 0.75],
    "0.5 * c([1, 3])" => [:float32, [0.5, 1.5]],
    "2 < c([1, 3])" => [:boolean, [false, true]]
  }.each do |source, (type, value)|
    it "gives #{type} #{value} for #{source}" do
      tensor = instance_eval(source)
      expect([tensor.data_type, run(tensor)]).to eql([type, value])
    end
  end

  it "gives random ops the type asked for" do
    ops = %i[random_normal random_uniform truncated_normal].map { |function| tf.public_send(function, [1], dtype: :float64) }
    expect(ops.map(&:data_type)).to all(be(:float64))
  end

  it "keeps a literal beside a float64 tensor in float64" do
    x = c(0.1, dtype: :float64)
    nodes = [x.public_send(:==, 0.1), tf.multiply(x, 0.1), tf.squared_difference(0.1, x), tf.variable(x).assign(0.1), tf.stack([0.1, x])]
    expect(nodes.flat_map(&:inputs).map(&:data_type)).to all(be(:float64))
  end

  it "lets integers of two widths meet" do
    matches = tf.equal(tf.argmax(c([[1.0, 3.0]]), 1), c([1], dtype: :int64))

    expect(run(matches)).to eq([true])
  end

  it "takes a size for the integer that it is" do
    floats = c([1.0, 3.0, 4.0, 8.0])

    expect(run(floats / tf.size(floats))).to eq([0.25, 0.75, 1.0, 2.0])
    expect { tf.div(floats, tf.size(floats)) }.to raise_error(TensorStream::ValueError, /dtypes are different/)
  end

  it "lets a variable that began as an Array of Integers be used as integers or as floats" do
    counts = tf.variable([1, 3])
    run(counts.initializer)

    expect(run(tf.add(counts, c([1, 1])))).to eql([2, 4])
    expect(run(tf.cast(tf.identity(counts), :float32))).to eql([1.0, 3.0])
  end

  it "still refuses operands of different types, and names the line of a wrong one" do
    expect { tf.add(c(1), c(1.0)) }.to raise_error(TensorStream::ValueError)
    expect { tf.sin(tf.constant(1)) }.to raise_error(TensorStream::ValueError, /#{__FILE__}:#{__LINE__}/o)
  end

  it "refuses an Array that contains itself" do
    expect { c([].tap { |array| array << array }) }.to raise_error(TensorStream::ValueError, /contains itself/)
  end

  describe "with op_patch" do
    patch = "require 'tensor_stream/monkey_patches/op_patch'"
    {
      "before" => "require 'tensor_stream_rs/support/host'; #{patch}; require 'tensor_stream_rs'",
      "after" => "require 'tensor_stream_rs'; #{patch}"
    }.each do |order, loading|
      it "divides when it is loaded #{order} the gem" do
        script = <<~RUBY
          #{loading}
          p [7 / 2, 7.0 / 2, 7 % 4, 2**3, [1] + [2], (6 / 2.t).run, ([6.0] / 4.0.t).run, (0.5 * 3.t).run, (6.0 / 2.0.t).run]
        RUBY
        output, = Open3.capture2e(Gem.ruby, "-I", File.expand_path("../../lib", __dir__), "-e", script)
        expect(output).to eq("[3, 3.5, 3, 8, [1, 2], 3, [1.5], 1.5, 3.0]\n")
      end
    end
  end
end
