# frozen_string_literal: true

RSpec.describe TensorStream::Packer do
  {
    int8: [-128, 127], int16: [-1, 0x5c22], uint16: [65535], int32: [-1, -2**31], uint32: [2**32 - 1], int64: [-2**63], uint8: (0..255).to_a,
    float32: [1.5], boolean: [true, false], string: ["é\\", "\""]
  }.each do |dtype, values|
    it "gives back #{dtype}, as bytes and as text" do
      expect(described_class.unpack(described_class.pack(values, dtype), dtype)).to eq(values)
      expect(described_class.unpack_from_str(described_class.pack_to_str(values, dtype), dtype)).to eq(values)
    end
  end

  it "runs no code from the text" do
    text = "\#{raise}\"; raise; \""
    expect(described_class.unpack_from_str(text, :uint8)).to eq(text.bytes)
  end
end
