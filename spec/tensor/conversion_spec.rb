# frozen_string_literal: true

require "bigdecimal"

RSpec.describe "Converting Ruby values" do
  def tensor(...) = TensorStreamRs::Tensor.new(...)

  {
    1.5 => :float32, 3 => :int32, false => :boolean, "a" => :string, [] => :float32, [[], []] => :float32,
    [1, 2.5] => :float32, [-2**31, 2**31 - 1] => :int32, [1, 2**31] => :int64, [-2**63, 2**63 - 1] => :int64,
    [1, 2**64 - 1] => :uint64, [-1, 2**63] => :float32, [[true], [false]] => :boolean
  }.each do |value, dtype|
    it "reads #{value.inspect} as #{dtype}" do
      expect(tensor(value)).to have_attributes(dtype:, to_a: value)
    end
  end

  it "keeps every bit of a double, packed or not" do
    random = Random.new(1)
    edges = [0x3000_0000_0000_0000, 0x5000_0000_0000_0000, 0xb000_0000_0000_0000, 0x8000_0000_0000_0000, 1, 0x7ff0_0000_0000_0000 - 1]
    bytes = edges.flat_map { |bits| [bits - 1, bits, bits + 1] }.pack("Q<*") + Array.new(2000) { Math.ldexp(random.rand - 0.5, random.rand(-300..300)) }.pack("E*")
    floats = bytes.unpack("E*")
    expect(tensor(floats, dtype: :float64).to_binary).to eq(bytes)
    expect(tensor(floats, dtype: :float64).to_a.pack("E*")).to eq(bytes)
  end

  it "converts any real number or boolean" do
    values = [1, 1r / 4, BigDecimal("-2.5"), true, false, 2**70, 1e300]
    expect(tensor(values, dtype: :float64).to_a).to eql([1.0, 0.25, -2.5, 1.0, 0.0, 2.0**70, 1e300])
    expect(tensor([2.9, -2.9, 7r / 2, BigDecimal("-1.5"), true], dtype: :int32).to_a).to eql([2, -2, 3, -1, 1])
    expect(tensor([0, 2, 0.5, 0r, 2**64], dtype: :boolean).to_a).to eql([false, true, true, false, true])
  end

  it "refuses an integer that the type cannot hold" do
    expect { tensor([255, 256], dtype: :uint8) }.to raise_error(TensorStream::ValueError, "uint8 cannot hold 256")
    expect { tensor([-1.5], dtype: :uint8) }.to raise_error(TensorStream::ValueError, "uint8 cannot hold -1")
    expect { tensor([2**64 + 3], dtype: :uint8) }.to raise_error(TensorStream::ValueError, /more than 64 bits/)
    expect { tensor([1], dtype: :uint8)[0] = 300 }.to raise_error(TensorStream::ValueError, "uint8 cannot hold 300")
  end

  it "wraps integers only in a cast, and tells beforehand whether that would" do
    wide = tensor([256, -1])
    expect(wide.cast(:uint8).to_a).to eq([0, 255])
    expect(wide.fits?(:uint8)).to be(false)
    expect(wide.fits?(:int16)).to be(true)
  end

  it "keeps the encodings of strings, and takes Symbols" do
    strings = ["é", "\xff".b, "é".encode("UTF-16LE"), ""]
    expect(tensor([*strings, :a]).to_a.map { |text| [text, text.encoding] }).to eq([*strings, :a.name].map { |text| [text, text.encoding] })
  end

  it "takes tensors in place of rows and elements" do
    expect(tensor([tensor([1, 2]), [3, tensor(4)]]).to_a).to eql([[1, 2], [3, 4]])
    expect(tensor([[1, 2], tensor([3.5, 4])]).to_a).to eql([[1.0, 2.0], [3.5, 4.0]])
    expect { tensor([[1, 2], tensor([3])]) }.to raise_error(TensorStream::ValueError, "expected shape [2] at [1], but found int32[1]")
  end

  {
    [[1, 2], [3]] => "expected an Array of 2 at [1], but found an Array of 1",
    [[1], 2] => "expected an Array of 1 at [1], but found a value of class Integer",
    [1, [2]] => "expected a number at [1], but found an Array of 1",
    [[], [1]] => "expected an Array of 0 at [1], but found an Array of 1",
    [[1.0, 2.0], [3.0, nil]] => "expected a number at [1][1], but found nil",
    [1, "2"] => "expected a number at [1], but found a value of class String",
    ["1", 2] => "expected a String at [1], but found a value of class Integer",
    1i => "expected a number, but found a value of class Complex"
  }.each do |value, message|
    it "says what is wrong with #{value.inspect}" do
      expect { tensor(value) }.to raise_error(TensorStream::ValueError, message)
    end
  end

  it "refuses Arrays that contain themselves" do
    first, last = [], [1]
    expect { tensor(first << [[first]]) }.to raise_error(TensorStream::ValueError, /contains itself/)
    expect { tensor(last << last) }.to raise_error(TensorStream::ValueError, /expected a number at \[1\]/)
  end

  it "refuses what is too deep or too large before it walks it" do
    nest = ->(depth, length, leaf) { depth.times.reduce(leaf) { |inner, _| [inner] * length } }
    expect(tensor(nest[32, 1, 0]).rank).to eq(32)
    [nest[33, 1, 0], nest[5, 1000, 0], nest[30, 1000, 0], nest[5, 1000, []]].each do |value|
      expect { tensor(value) }.to raise_error(TensorStreamRs::LimitError)
    end
    expect { tensor(shape: [2**40, 0]).to_a }.to raise_error(TensorStreamRs::LimitError)
  end

  it "notices an Array that a conversion changes" do
    values = Array.new(100, 1.0)
    values[1] = Class.new(Numeric) { define_method(:to_f) { values.clear.then { 1.0 } } }.new
    expect { tensor(values) }.to raise_error(TensorStream::ValueError, /expected an Array of 100, but found an Array of 0/)
  end

  it "lets a conversion's own exception through" do
    broken = Class.new(Numeric) { def to_f = raise(ZeroDivisionError) }.new
    expect { tensor([broken]) }.to raise_error(ZeroDivisionError)
  end

  it "loses no object to the collector" do
    values = [Array.new(2) { |row| [1e300 * row, 1r / 2, -1e-300] }, [2**63 - 1, -2**63], [%w[a b]]]
    GC.stress = true
    results = values.zip(%i[float64 int64 string]).map { |value, dtype| tensor(value, dtype:).to_a }
    GC.stress = false
    expect(results).to eq(values)
  ensure
    GC.stress = false
  end

  it "gives back the memory of dropped tensors with no call to GC.start" do
    before = TensorStreamRs::Native.live_bytes
    row = tensor(shape: [1, 1_000_000])
    peak = Array.new(300) { row[0..].then { TensorStreamRs::Native.live_bytes } }.max
    expect(peak - before).to be < 300_000_000
  end
end
