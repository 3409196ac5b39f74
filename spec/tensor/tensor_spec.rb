# frozen_string_literal: true

RSpec.describe TensorStreamRs::Tensor do
  def tensor(...) = described_class.new(...)

  def raise_value_error(message = nil) = raise_error(TensorStream::ValueError, message)

  let(:grid) { tensor([[0, 1], [2, 3], [4, 5]], dtype: :int16) }

  describe "making" do
    it "fills a shape from a block, which gets each row-major index" do
      expect(tensor(shape: [3, 2], dtype: :int16) { |index| index }).to eq(grid)
      expect(tensor(shape: []) { 2 }.to_a).to eql(2.0)
    end

    it "fills a shape with zeros by default" do
      expect(tensor(shape: [2])).to have_attributes(dtype: :float32, to_a: [0.0, 0.0])
    end

    it "lays values out in a shape" do
      expect(tensor([1, 2, 3, 4], shape: [-1, 2]).to_a).to eq([[1, 2], [3, 4]])
    end

    it "needs values or a shape, and takes no block beside values" do
      expect { tensor }.to raise_value_error(/values or a shape/)
      expect { tensor([1]) { 1 } }.to raise_value_error(/not both/)
    end

    it "refuses an unknown type" do
      [:float128, 3, "\xff"].each do |dtype|
        expect { tensor([1], dtype:) }.to raise_value_error
      end
    end

    it "refuses what is no shape" do
      [[-1], [1.5], 3, [nil]].each do |shape|
        expect { tensor(shape:) }.to raise_value_error(/expected a shape/)
      end
    end

    it "refuses a shape beyond the limits" do
      [[2**70], [2**40, 2**40], [2**50], [1] * 33].each do |shape|
        expect { tensor(shape:) }.to raise_error(TensorStreamRs::LimitError)
      end
    end
  end

  describe "in binary" do
    def from_binary(...) = described_class.from_binary(...)

    it "is read at any alignment" do
      misaligned = "x#{[1.5, -2].pack("E*") * 50}".b.byteslice(1..)

      expect(from_binary(misaligned, shape: [50, 2], dtype: :float64).to_a).to eq([[1.5, -2.0]] * 50)
    end

    it "takes any byte but 0 for true" do
      expect(from_binary("\0\7", shape: [2], dtype: :boolean)).to eq(tensor([false, true]))
    end

    it "needs a String of the right size" do
      expect { from_binary("abc", shape: [1], dtype: :int32) }.to raise_value_error("int32[1] takes 4 bytes, not 3")
      expect { from_binary(nil, shape: [1], dtype: :int32) }.to raise_value_error(/a String/)
    end

    it "holds no strings" do
      expect { tensor(["a"]).to_binary }.to raise_value_error(/no binary form/)
    end
  end

  describe "its layout" do
    it "is row-major" do
      expect(grid).to have_attributes(shape: [3, 2], rank: 2, dtype: :int16, size: 6, bytesize: 12, strides: [2, 1])
    end

    it "gives an element's offset" do
      expect(grid.offset(2, 1)).to eq(5)
      expect(grid.offset(-2, 0)).to eq(2)
    end

    it "counts the bytes of strings" do
      expect(tensor(%w[ab é]).bytesize).to eq(4)
    end
  end

  describe "reading" do
    it "gives an element for an index on every axis" do
      expect(grid[1, 0]).to eq(2)
      expect(grid[-1, -1]).to eq(5)
      expect(tensor(7)[]).to eq(7)
    end

    it "gives a tensor for fewer indices" do
      expect(grid[1]).to eq(tensor([2, 3], dtype: :int16))
    end

    it "picks a range of rows as Array does" do
      [0...2, 1..1, 1...100, 3.., ..-2, -2.., ...-3, 2..0, 0..-9, (0..).step(2)].each do |rows|
        expect(grid[rows].to_a).to eq(grid.to_a[rows])
      end
    end

    it "picks the rows that an Array or a tensor lists" do
      expect(grid[[2, 0, -1]].to_a).to eq([[4, 5], [0, 1], [4, 5]])
      expect(grid[tensor([2, 0, 2], dtype: :uint8)].to_a).to eq([[4, 5], [0, 1], [4, 5]])
    end

    it "picks no rows, or empty ones" do
      expect(grid[[]].shape).to eq([0, 2])
      expect(tensor(shape: [2, 0])[[1]].shape).to eq([1, 0])
    end

    it "refuses what is out of range" do
      [[3, 0], [0, -3], [0, 0, 0], [2**64], [4..], [-4..], [[3]], [[2**64 - 1]]].each do |index|
        expect { grid[*index] }.to raise_value_error
      end
    end

    it "refuses what is not an index" do
      [[0, 1.0], [nil], ["a"], ["a".."b"], [[0.5]], [[[0]]]].each do |index|
        expect { grid[*index] }.to raise_value_error
      end
    end

    it "refuses the rows of a scalar" do
      expect { tensor(1)[0..] }.to raise_value_error("a scalar has no rows")
    end
  end

  describe "writing" do
    it "sets an element, a row, or every element of a row" do
      grid[0, -1] = 9.7
      grid[1] = [7, 8]
      grid[2] = -1

      expect(grid.to_a).to eq([[0, 9], [7, 8], [-1, -1]])
    end

    it "changes nothing when it fails" do
      expect { grid[0] = [1, 2, 3] }.to raise_value_error
      expect { grid[0] = [1, nil] }.to raise_value_error
      expect { grid[3, 0] = 1 }.to raise_value_error
      expect { grid[0, 0] = "a" }.to raise_value_error
      expect { grid.freeze[0, 0] = 1 }.to raise_error(FrozenError)
      expect(grid.to_a).to eq([[0, 1], [2, 3], [4, 5]])
    end

    it "copies from a tensor of the same type and size" do
      expect(tensor(shape: [6], dtype: :int16).copy_from(grid).to_a).to eq([0, 1, 2, 3, 4, 5])
    end

    it "copies from nothing else" do
      expect { grid.copy_from(grid.cast(:int32)) }.to raise_value_error
      expect { grid.copy_from(grid[0..1]) }.to raise_value_error
      expect { grid.copy_from(grid.to_a) }.to raise_value_error
    end

    it "never shows in a tensor that was derived from it" do
      derived = [
        grid.dup, grid.clone, tensor(grid), grid.reshape(6), grid.cast(:int16), grid[0..],
        grid.broadcast_to([3, 2]), grid.dup.copy_from(grid)
      ]
      grid[0, 0] = 9

      expect(grid[0, 0]).to eq(9)
      expect(derived.map { |other| other.to_a.flatten.first }).to all(eq(0))
    end

    it "never shows in the tensor that it was derived from" do
      grid.dup[0, 1] = 9

      expect(grid[0].to_a).to eq([0, 1])
    end
  end

  describe "reshaping" do
    it "takes lengths or an Array of them" do
      expect(grid.reshape(2, -1).to_a).to eq([[0, 1, 2], [3, 4, 5]])
      expect(grid.reshape([6]).shape).to eq([6])
    end

    it "refuses another size" do
      expect { grid.reshape(4) }.to raise_value_error(/cannot reshape 6 elements/)
    end
  end

  describe "casting" do
    it "truncates and wraps" do
      expect(tensor([-1.9, 300.0]).cast(:uint8).to_a).to eq([255, 44])
    end

    it "makes no strings" do
      expect { grid.cast(:string) }.to raise_value_error
    end
  end

  describe "broadcasting" do
    let(:view) { tensor([[1], [2]]).broadcast_to([2, 2, 3]) }

    it "gives a view with strides of 0" do
      expect(view).to have_attributes(strides: [0, 1, 0], size: 12, to_a: [[[1, 1, 1], [2, 2, 2]]] * 2)
      expect(view.broadcast_to([1, 2, 2, 3]).strides).to eq([0, 0, 1, 0])
    end

    it "is indexed through those strides" do
      expect(view.offset(1, 1, 2)).to eq(1)
      expect(view[1, 1, 2]).to eq(2)
      expect(view[[1]].to_a).to eq([view[0].to_a])
    end

    it "is read-only" do
      expect { view[0, 0, 0] = 5 }.to raise_value_error(/read-only/)
    end

    it "is written out by dup" do
      copy = view.dup
      copy[0, 0, 0] = 5

      expect(copy[0, 0].to_a).to eq([5, 1, 1])
    end

    it "costs no memory" do
      expect(grid.broadcast_to([2**40, 3, 2])[-1, 2, 1]).to eq(5)
    end

    it "refuses a shape that does not fit" do
      expect { grid.broadcast_to([3, 3]) }.to raise_value_error(/does not broadcast/)
    end
  end

  describe "==" do
    it "needs the same type, shape and values" do
      expect(grid.cast(:int32)).not_to eq(grid)
      expect(grid.reshape(6)).not_to eq(grid)
      expect(tensor(shape: [3, 2], dtype: :int16)).not_to eq(grid)
      expect(grid).not_to eq(grid.to_a)
      expect(grid.to_a).not_to eq(grid)
    end

    it "compares floats as Float does" do
      expect(tensor([0.0])).to eq(tensor([-0.0]))
      expect(tensor(Float::NAN)).not_to eq(tensor(Float::NAN))
    end
  end

  describe "allclose?" do
    let(:one) { tensor(1.0) }

    it "measures rtol against the larger magnitude" do
      expect(one.allclose?(2, rtol: 0.5)).to be(true)
      expect(tensor(2.0).allclose?(one, rtol: 0.5)).to be(true)
      expect(one.allclose?(2, rtol: 0.49)).to be(false)
    end

    it "has an absolute tolerance only if it is given one" do
      expect(one.allclose?(1.5, atol: 0.5)).to be(true)
      expect(tensor(0.0).allclose?(1e-30)).to be(false)
    end

    it "matches infinity only with itself, and NaN with nothing" do
      nan = tensor(Float::NAN)

      expect(tensor([0.1, 0.0, Float::INFINITY]).allclose?([0.1, 0, Float::INFINITY])).to be(true)
      expect(one.allclose?(Float::INFINITY)).to be(false)
      expect(nan.allclose?(nan)).to be(false)
    end

    it "needs the same shape, but not the same type" do
      expect(one.allclose?([1.0])).to be(false)
      expect(grid.allclose?(grid.cast(:float32))).to be(true)
    end

    it "is exact for integers" do
      expect(tensor(2**62).allclose?(2**62 + 1)).to be(false)
      expect(tensor(-1).allclose?(2**64 - 1)).to be(false)
      expect(tensor(10**7).allclose?(10**7 + 0.5)).to be(false)
    end

    it "refuses a negative tolerance" do
      expect { one.allclose?(1, rtol: -1) }.to raise_value_error(/tolerance/)
    end
  end

  describe "printing" do
    it "aligns its rows" do
      expect(tensor([[0.1, -20], [3, Float::NAN]]).inspect).to eq(<<~TEXT.chomp)
        #<TensorStreamRs::Tensor float32 [2, 2]
        [[  0.1, -20.0],
         [  3.0,   NaN]]>
      TEXT
    end

    it "puts a blank line between matrices" do
      expect(tensor([[[1]], [[2]]]).to_s).to eq("[[[1]],\n\n [[2]]]")
    end

    it "quotes strings" do
      expect(tensor("a").to_s).to eq('"a"')
    end

    it "is short at any size" do
      expect(tensor((0..1000).to_a).to_s).to eq("[   0,    1,    2, ...,  998,  999, 1000]")
      expect(tensor(shape: [2**40, 0]).to_s).to eq("[]")
      expect(tensor(1).broadcast_to([3] * 20).to_s.count("1")).to be_between(100, 1000)
    end
  end

  describe "serializing" do
    let(:originals) do
      strings = tensor([["é", "\xff".b]])
      [grid, tensor(1.5, dtype: :float16), strings, tensor(shape: [0, 3]), grid.broadcast_to([2, 3, 2])]
    end

    it "survives Marshal" do
      originals.each { |original| expect(Marshal.load(Marshal.dump(original))).to eq(original) }
    end

    it "survives YAML" do
      originals.each { |original| expect(YAML.unsafe_load(original.to_yaml)).to eq(original) }
    end

    it "opens what version 0.1.0 marshalled" do
      bytes = "\x04\bU:\eTensorStreamRs::Tensor[\b\"\nint16[\x06i\a\"\t\x01\x00\xFE\xFF".b

      expect(Marshal.load(bytes)).to eq(tensor([1, -2], dtype: :int16))
    end
  end
end
