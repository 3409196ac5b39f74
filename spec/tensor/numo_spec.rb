# frozen_string_literal: true

require "numo/narray"

RSpec.describe "Numo arrays" do
  def tensor(...) = TensorStreamRs::Tensor.new(...)

  {
    Int8: :int8, Int16: :int16, Int32: :int32, Int64: :int64, UInt8: :uint8, UInt16: :uint16, UInt32: :uint32, UInt64: :uint64,
    SFloat: :float32, DFloat: :float64
  }.each do |name, dtype|
    it "converts #{name} to #{dtype} and back" do
      array = Numo.const_get(name).new(2, 3).seq
      expect(tensor(array)).to eq(tensor([[0, 1, 2], [3, 4, 5]], dtype:))
      expect(tensor(array).to_numo).to be_a(array.class).and eq(array)
    end
  end

  it "reads views" do
    array = Numo::DFloat.new(4, 6).seq
    [array.transpose, array[1..2, true], array[2, true], array[[3, 0], (0..).step(2)], array.reverse, array.diagonal, array[true, 1..2].flatten].each do |view|
      expect(tensor(view).to_a).to eq(view.to_a)
    end
    expect(tensor(array.swap_byte).to_a).to eq(array.to_a)
  end

  it "converts booleans, objects, half floats, scalars and empty arrays" do
    expect(tensor(Numo::Int32[[0, 2, 0], [1, 1, 0]].gt(0)[true, 1..]).to_a).to eq([[true, false], [true, false]])
    expect(tensor(Numo::RObject[1r / 2, 3]).to_a).to eq([0.5, 3.0])
    expect(tensor([1.5], dtype: :float16).to_numo).to eq(Numo::SFloat[1.5])
    [tensor([[true], [false]]), tensor(%w[a b]), tensor(2.5), tensor(shape: [0, 3], dtype: :int8)].each do |original|
      expect(tensor(original.to_numo)).to eq(original)
    end
  end

  it "shares no memory" do
    array = Numo::Int32[1, 2]
    original = tensor(array)
    array[0] = original.to_numo[1] = 9
    expect(original.to_a).to eq([1, 2])
  end

  it "reads a view of rank 0" do
    expect([Numo::DFloat, Numo::Int32].map { |type| tensor(type.new(2, 3).seq[1, 2, false]).to_a }).to eq([5, 5])
  end

  it "refuses complex and unfilled arrays" do
    [Numo::DComplex[1], Numo::DFloat.new(2)].each { |array| expect { tensor(array) }.to raise_error(TensorStream::ValueError, /Numo::D/) }
  end
end
