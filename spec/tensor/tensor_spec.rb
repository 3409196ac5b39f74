# frozen_string_literal: true

RSpec.describe TensorStreamRs::Tensor do
  def tensor(...) = described_class.new(...)

  def refuse(message = //) = raise_error(TensorStream::ValueError, message)

  let(:grid) { tensor(shape: [3, 2], dtype: :int16) { |index| index } }

  describe "making" do
    it "fills a shape from a block, or with zeros" do
      expect(grid.to_a).to eq([[0, 1], [2, 3], [4, 5]])
      expect(tensor(shape: [2])).to have_attributes(dtype: :float32, to_a: [0.0, 0.0])
      expect(tensor(shape: []) { 2 }.to_a).to eql(2.0)
      expect(tensor([1, 2, 3, 4], shape: [-1, 2]).to_a).to eq([[1, 2], [3, 4]])
    end

    it "reads bytes at any alignment, and any byte as a boolean" do
      bytes = "x#{[1.5, -2].pack("E*") * 50}".b.byteslice(1..)
      expect(described_class.from_binary(bytes, shape: [50, 2], dtype: :float64).to_a).to all(eq([1.5, -2.0]))
      expect(described_class.from_binary("\0\7", shape: [2], dtype: :boolean)).to eq(tensor([false, true]))
    end

    it "refuses bad arguments" do
      expect { tensor }.to refuse(/values or a shape/)
      expect { tensor([1]) { 1 } }.to refuse(/not both/)
      [:float128, 3, "\xff"].each { |dtype| expect { tensor([1], dtype:) }.to refuse }
      [[-1], [1.5], 3, [nil]].each { |shape| expect { tensor(shape:) }.to refuse(/expected a shape/) }
      [[2**70], [2**40, 2**40], [2**50], [1] * 33].each { |shape| expect { tensor(shape:) }.to raise_error(TensorStreamRs::LimitError) }
      expect { described_class.from_binary("abc", shape: [1], dtype: :int32) }.to refuse("int32[1] takes 4 bytes, not 3")
      expect { described_class.from_binary(nil, shape: [1], dtype: :int32) }.to refuse(/a String/)
      expect { tensor(["a"]).to_binary }.to refuse(/no binary form/)
    end
  end

  it "describes itself" do
    expect(grid).to have_attributes(shape: [3, 2], rank: 2, dtype: :int16, size: 6, bytesize: 12, strides: [2, 1])
    expect([grid.offset(2, 1), grid.offset(-2, 0), tensor(%w[ab é]).bytesize]).to eq([5, 2, 4])
  end

  describe "reading" do
    it "gives an element, or the part that is left" do
      expect([grid[1, 0], grid[-1, -1], grid[1], tensor(7)[]]).to eq([2, 5, tensor([2, 3], dtype: :int16), 7])
    end

    it "picks a range of rows as Array does" do
      [0...2, 1..1, 1...100, 3.., ..-2, -2.., ...-3, 2..0, 0..-9, (0..).step(2)].each do |rows|
        expect(grid[rows].to_a).to eq(grid.to_a[rows])
      end
    end

    it "picks listed rows" do
      expect([grid[[2, 0, -1]], grid[tensor([2, 0, 2], dtype: :uint8)]].map(&:to_a)).to all(eq([[4, 5], [0, 1], [4, 5]]))
      expect([grid[[]].shape, tensor(shape: [2, 0])[[1]].shape]).to eq([[0, 2], [1, 0]])
    end

    it "refuses what is out of range, or is not an index" do
      [[3, 0], [0, -3], [0, 0, 0], [2**64], [0, 1.0], [nil], ["a"], [4..], [-4..], ["a".."b"], [[3]], [[2**64 - 1]], [[0.5]], [[[0]]]].each do |index|
        expect { grid[*index] }.to refuse
      end
      expect { tensor(1)[0..] }.to refuse("a scalar has no rows")
    end
  end

  describe "writing" do
    it "sets an element or a part" do
      grid[0, -1] = 9.7
      grid[1] = [7, 8]
      grid[2] = -1
      expect(grid.to_a).to eq([[0, 9], [7, 8], [-1, -1]])
    end

    it "changes nothing when it fails" do
      [[[0], [1, 2, 3]], [[0], [1, nil]], [[3, 0], 1], [[0, 0], "a"]].each { |index, value| expect { grid[*index] = value }.to refuse }
      expect { grid.freeze[0, 0] = 1 }.to raise_error(FrozenError)
      expect(grid.to_a).to eq([[0, 1], [2, 3], [4, 5]])
    end

    it "copies from a tensor of the same type and size" do
      expect(tensor(shape: [6], dtype: :int16).copy_from(grid).to_a).to eq([0, 1, 2, 3, 4, 5])
      [grid.cast(:int32), grid[0..1], grid.to_a].each { |other| expect { grid.copy_from(other) }.to refuse }
    end

    it "never shows in another tensor" do
      others = [grid.dup, grid.clone, tensor(grid), grid.reshape(6), grid.cast(:int16), grid[0..], grid.broadcast_to([3, 2]), grid.dup.copy_from(grid)]
      grid[0, 0] = 9
      others.first[0, 1] = 9
      expect(others.map { |other| other.to_a.flatten.first }).to all(eq(0))
      expect(grid[0].to_a).to eq([9, 1])
    end
  end

  describe "deriving" do
    it "reshapes and casts" do
      expect([grid.reshape(2, -1).to_a, grid.reshape([6]).shape]).to eq([[[0, 1, 2], [3, 4, 5]], [6]])
      expect(tensor([-1.9, 300.0]).cast(:uint8).to_a).to eq([255, 44])
      expect { grid.reshape(4) }.to refuse(/cannot reshape 6 elements/)
      expect { grid.cast(:string) }.to refuse
    end

    it "broadcasts as a read-only view" do
      view = tensor([[1], [2]]).broadcast_to([2, 2, 3])
      expect(view).to have_attributes(strides: [0, 1, 0], size: 12, to_a: [[[1, 1, 1], [2, 2, 2]]] * 2)
      expect([view.offset(1, 1, 2), view[1, 1, 2], view[[1]].to_a, view.broadcast_to([1, 2, 2, 3]).strides]).to eq([1, 2, [view[0].to_a], [0, 0, 1, 0]])
      expect { view[0, 0, 0] = 5 }.to refuse(/read-only/)
      expect(view.dup.tap { |copy| copy[0, 0, 0] = 5 }[0, 0].to_a).to eq([5, 1, 1])
      expect(grid.broadcast_to([2**40, 3, 2])[-1, 2, 1]).to eq(5)
      expect { grid.broadcast_to([3, 3]) }.to refuse(/does not broadcast/)
    end
  end

  describe "comparing" do
    it "is equal only in type, shape and value" do
      expect(tensor([0.0])).to eq(tensor([-0.0]))
      expect([grid.cast(:int32), grid.reshape(6), grid.to_a, tensor(shape: [3, 2], dtype: :int16)]).not_to include(grid)
      expect(tensor(Float::NAN).then { |nan| [nan == nan.dup, nan.allclose?(nan)] }).to eq([false, false])
    end

    it "measures floats against the larger magnitude" do
      one = tensor(1.0)
      expect([one.allclose?(2, rtol: 0.5), tensor(2.0).allclose?(one, rtol: 0.5), one.allclose?(1.5, atol: 0.5)]).to all(be(true))
      expect([one.allclose?(2, rtol: 0.49), one.allclose?(Float::INFINITY), tensor(0.0).allclose?(1e-30), one.allclose?([1.0])]).to all(be(false))
      expect(tensor([0.1, 0.0, Float::INFINITY]).allclose?([0.1, 0, Float::INFINITY])).to be(true)
      expect { one.allclose?(1, rtol: -1) }.to refuse(/tolerance/)
    end

    it "is exact for integers" do
      expect([tensor(2**62).allclose?(2**62 + 1), tensor(-1).allclose?(2**64 - 1), tensor(10**7).allclose?(10**7 + 0.5)]).to all(be(false))
      expect(grid.allclose?(grid.cast(:float32))).to be(true)
    end
  end

  describe "printing" do
    it "aligns its rows" do
      expect(tensor([[0.1, -20], [3, Float::NAN]]).inspect).to eq("#<TensorStreamRs::Tensor float32 [2, 2]\n[[  0.1, -20.0],\n [  3.0,   NaN]]>")
      expect([tensor("a").to_s, tensor(shape: [2**40, 0]).to_s, tensor([[[1]], [[2]]]).to_s]).to eq(['"a"', "[]", "[[[1]],\n\n [[2]]]"])
    end

    it "is short at any size" do
      expect(tensor((0..1000).to_a).to_s).to eq("[   0,    1,    2, ...,  998,  999, 1000]")
      expect(tensor(1).broadcast_to([3] * 20).to_s.count("1")).to be_between(100, 1000)
    end
  end

  it "survives Marshal and YAML" do
    [grid, tensor(1.5, dtype: :float16), tensor([["é", "\xff".b]]), tensor(shape: [0, 3]), grid.broadcast_to([2, 3, 2])].each do |original|
      expect([Marshal.load(Marshal.dump(original)), YAML.unsafe_load(original.to_yaml)]).to all(eq(original))
    end
  end

  it "opens what version 0.1.0 marshalled" do
    expect(Marshal.load("\x04\bU:\eTensorStreamRs::Tensor[\b\"\nint16[\x06i\a\"\t\x01\x00\xFE\xFF".b)).to eq(tensor([1, -2], dtype: :int16))
  end
end
