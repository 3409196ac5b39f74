# frozen_string_literal: true

require "bigdecimal"

RSpec.describe "Converting Ruby values" do
  include Graphs

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  {
    1.5 => :float32,
    3 => :int32,
    false => :boolean,
    "a" => :string,
    [] => :float32,
    [[], []] => :float32,
    [1, 2.5] => :float32,
    [-2**31, 2**31 - 1] => :int32,
    [1, 2**31] => :int64,
    [-2**63, 2**63 - 1] => :int64,
    [1, 2**64 - 1] => :uint64,
    [-1, 2**63] => :float32,
    [[true], [false]] => :boolean
  }.each do |value, dtype|
    it "reads #{value.inspect} as #{dtype}" do
      expect(tensor(value)).to have_attributes(dtype:, to_a: value)
    end
  end

  it "keeps every bit of a double, whether Ruby holds it as an immediate or on the heap" do
    # Where immediate Floats begin and end, and the ends of the doubles themselves.
    edges = [0x3000 << 48, 0x5000 << 48, 0xb000 << 48, 0x8000 << 48, 1, (0x7ff0 << 48) - 1]
    around_edges = edges.flat_map { |bits| [bits - 1, bits, bits + 1] }.pack("Q<*")
    random = Random.new(1)
    elsewhere = Array.new(2000) { Math.ldexp(random.rand - 0.5, random.rand(-300..300)) }.pack("E*")
    bytes = around_edges + elsewhere
    doubles = tensor(bytes.unpack("E*"), dtype: :float64)

    expect(doubles.to_binary).to eq(bytes)
    expect(doubles.to_a.pack("E*")).to eq(bytes)
  end

  it "converts any real number or boolean to a float" do
    values = [1, 1r / 4, BigDecimal("-2.5"), true, false, 2**70, 1e300]

    expect(tensor(values, dtype: :float64).to_a).to eql([1.0, 0.25, -2.5, 1.0, 0.0, 2.0**70, 1e300])
  end

  it "truncates them to an integer" do
    expect(tensor([2.9, -2.9, 7r / 2, BigDecimal("-1.5"), true], dtype: :int32).to_a).to eql([2, -2, 3, -1, 1])
  end

  it "takes any number but zero for true" do
    expect(tensor([0, 2, 0.5, 0r, 2**64], dtype: :boolean).to_a).to eql([false, true, true, false, true])
  end

  it "refuses an integer that the type cannot hold" do
    expect { tensor([255, 256], dtype: :uint8) }.to raise_value_error("uint8 cannot hold 256")
    expect { tensor([-1.5], dtype: :uint8) }.to raise_value_error("uint8 cannot hold -1")
    expect { tensor([2**64 + 3], dtype: :uint8) }.to raise_value_error(/more than 64 bits/)
    expect { tensor([1], dtype: :uint8)[0] = 300 }.to raise_value_error("uint8 cannot hold 300")
  end

  it "wraps integers only in a cast, and tells beforehand whether that would" do
    wide = tensor([256, -1])

    expect(wide.cast(:uint8).to_a).to eq([0, 255])
    expect(wide.fits?(:uint8)).to be(false)
    expect(wide.fits?(:int16)).to be(true)
  end

  it "keeps the encodings of strings, and takes Symbols" do
    strings = ["é", "\xff".b, "é".encode("UTF-16LE"), ""]
    expected = [*strings, :a.name]
    copies = tensor([*strings, :a]).to_a

    expect(copies).to eq(expected)
    expect(copies.map(&:encoding)).to eq(expected.map(&:encoding))
  end

  it "takes tensors in place of rows and elements" do
    expect(tensor([tensor([1, 2]), [3, tensor(4)]]).to_a).to eql([[1, 2], [3, 4]])
    expect(tensor([[1, 2], tensor([3.5, 4])]).to_a).to eql([[1.0, 2.0], [3.5, 4.0]])
  end

  it "refuses a tensor of another shape as a row" do
    expect { tensor([[1, 2], tensor([3])]) }.to raise_value_error("expected shape [2] at [1], but found int32[1]")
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
      expect { tensor(value) }.to raise_value_error(message)
    end
  end

  it "refuses an Array whose first element contains it" do
    array = []
    array << [[array]]

    expect { tensor(array) }.to raise_value_error(/contains itself/)
  end

  it "refuses an Array that is its own later element" do
    array = [1]
    array << array

    expect { tensor(array) }.to raise_value_error(/expected a number at \[1\]/)
  end

  describe "that are huge" do
    # Each level repeats one Array, so this is small in memory however many elements it stands for.
    def nested(depth:, length:, leaf: 0)
      depth.times.reduce(leaf) { |inner, _| [inner] * length }
    end

    it "takes a rank of 32, and no more" do
      expect(tensor(nested(depth: 32, length: 1)).rank).to eq(32)
      expect { tensor(nested(depth: 33, length: 1)) }.to raise_error(TensorStreamRs::LimitError)
    end

    it "refuses too many elements before it walks them" do
      expect { tensor(nested(depth: 5, length: 1000)) }.to raise_error(TensorStreamRs::LimitError)
      expect { tensor(nested(depth: 30, length: 1000)) }.to raise_error(TensorStreamRs::LimitError)
    end

    it "refuses too many empty rows, in either direction" do
      expect { tensor(nested(depth: 5, length: 1000, leaf: [])) }.to raise_error(TensorStreamRs::LimitError)
      expect { tensor(shape: [2**40, 0]).to_a }.to raise_error(TensorStreamRs::LimitError)
    end
  end

  it "notices an Array that a conversion changes" do
    values = Array.new(100, 1.0)
    clearing = Class.new(Numeric) do
      define_method(:to_f) do
        values.clear
        1.0
      end
    end
    values[1] = clearing.new

    expect { tensor(values) }.to raise_value_error(/expected an Array of 100, but found an Array of 0/)
  end

  it "lets a conversion's own exception through" do
    broken = Class.new(Numeric) { def to_f = raise(ZeroDivisionError) }

    expect { tensor([broken.new]) }.to raise_error(ZeroDivisionError)
  end

  describe "under GC.stress" do
    def under_stress
      GC.stress = true
      yield
    ensure
      GC.stress = false
    end

    {
      float64: [[0.0, 1r / 2, -1e-300], [1e300, 1r / 2, -1e-300]],
      int64: [2**63 - 1, -2**63],
      string: [%w[a b]]
    }.each do |dtype, values|
      it "loses no #{dtype} to the collector" do
        expect(under_stress { tensor(values, dtype:).to_a }).to eq(values)
      end
    end
  end

  it "gives back the memory of dropped tensors with no call to GC.start" do
    before = TensorStreamRs::Native.live_bytes
    row = tensor(shape: [1, 1_000_000])
    levels = Array.new(300) do
      _copy = row[0..]
      TensorStreamRs::Native.live_bytes
    end

    expect(levels.max - before).to be < 300_000_000
  end
end
