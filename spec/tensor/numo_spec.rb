# frozen_string_literal: true

require "numo/narray"

RSpec.describe "Numo arrays" do
  def tensor(...) = TensorStreamRs::Tensor.new(...)

  {
    Numo::Int8 => :int8, Numo::Int16 => :int16, Numo::Int32 => :int32, Numo::Int64 => :int64,
    Numo::UInt8 => :uint8, Numo::UInt16 => :uint16, Numo::UInt32 => :uint32, Numo::UInt64 => :uint64,
    Numo::SFloat => :float32, Numo::DFloat => :float64
  }.each do |numo_class, dtype|
    it "converts #{numo_class} to #{dtype} and back" do
      array = numo_class.new(2, 3).seq

      expect(tensor(array)).to eq(tensor([[0, 1, 2], [3, 4, 5]], dtype:))
      expect(tensor(array).to_numo).to be_a(numo_class).and eq(array)
    end
  end

  {
    "a transpose" => ->(array) { array.transpose },
    "a range of rows" => ->(array) { array[1..2, true] },
    "one row" => ->(array) { array[2, true] },
    "listed rows and stepped columns" => ->(array) { array[[3, 0], (0..).step(2)] },
    "a reversal" => ->(array) { array.reverse },
    "a diagonal" => ->(array) { array.diagonal },
    "flattened columns" => ->(array) { array[true, 1..2].flatten }
  }.each do |kind, take_view|
    it "reads a view of #{kind}" do
      view = take_view.call(Numo::DFloat.new(4, 6).seq)

      expect(tensor(view).to_a).to eq(view.to_a)
    end
  end

  [Numo::DFloat, Numo::Int32].each do |numo_class|
    it "reads a view of rank 0 of a #{numo_class}" do
      expect(tensor(numo_class.new(2, 3).seq[1, 2, false]).to_a).to eq(5)
    end
  end

  it "reads swapped bytes" do
    array = Numo::DFloat.new(4, 6).seq

    expect(tensor(array.swap_byte).to_a).to eq(array.to_a)
  end

  it "reads bits as booleans" do
    bits = Numo::Int32[[0, 2, 0], [1, 1, 0]].gt(0)

    expect(tensor(bits[true, 1..]).to_a).to eq([[true, false], [true, false]])
  end

  it "reads objects as numbers" do
    expect(tensor(Numo::RObject[1r / 2, 3]).to_a).to eq([0.5, 3.0])
  end

  it "widens float16, which Numo lacks" do
    expect(tensor([1.5], dtype: :float16).to_numo).to eq(Numo::SFloat[1.5])
  end

  it "carries booleans, strings, scalars and empty tensors there and back" do
    [tensor([[true], [false]]), tensor(%w[a b]), tensor(2.5), tensor(shape: [0, 3], dtype: :int8)].each do |original|
      expect(tensor(original.to_numo)).to eq(original)
    end
  end

  it "shares no memory, in either direction" do
    array = Numo::Int32[1, 2]
    converted = tensor(array)
    array[0] = 9
    converted.to_numo[1] = 9

    expect(converted.to_a).to eq([1, 2])
  end

  it "refuses a complex array" do
    expect { tensor(Numo::DComplex[1]) }.to raise_error(TensorStream::ValueError, /Numo::DComplex/)
  end

  it "refuses an array that was never filled" do
    expect { tensor(Numo::DFloat.new(2)) }.to raise_error(TensorStream::ValueError, /Numo::DFloat/)
  end
end
