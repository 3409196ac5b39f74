# frozen_string_literal: true

RSpec.describe TensorStream::Packer do
  {
    int8: [-128, 127],
    # The second is a quote and a backslash.
    int16: [-1, 0x5c22],
    uint16: [65_535],
    int32: [-1, -2**31],
    uint32: [2**32 - 1],
    int64: [-2**63],
    uint8: (0..255).to_a,
    float32: [1.5],
    boolean: [true, false],
    string: ["é\\", "\""]
  }.each do |dtype, values|
    it "gives back #{dtype} from bytes" do
      bytes = described_class.pack(values, dtype)

      expect(described_class.unpack(bytes, dtype)).to eq(values)
    end

    it "gives back #{dtype} from text" do
      text = described_class.pack_to_str(values, dtype)

      expect(described_class.unpack_from_str(text, dtype)).to eq(values)
    end
  end

  it "runs no code from the text" do
    text = "\#{raise}\"; raise; \""

    expect(described_class.unpack_from_str(text, :uint8)).to eq(text.bytes)
  end
end
