# frozen_string_literal: true

require "stringio"

# `rake training:tensorboard` gives such files to TensorBoard itself.
RSpec.describe TensorStreamRs::TensorBoard do
  include_context "with files"

  def event_bytes = File.binread(Dir["#{folder}/events.out.tfevents.*"].first)

  # A record is its length in 8 bytes, a checksum in 4, its data, and another checksum.
  def records
    file = StringIO.new(event_bytes)
    found = []
    until file.eof?
      length = file.read(12).unpack1("Q<")
      found << file.read(length)
      file.read(4)
    end
    found
  end

  it "writes the bytes that TensorFlow's own writer does" do
    allow(Time).to receive(:now).and_return(Time.at(1000))
    described_class.open(folder) do |board|
      board.scalar("loss", 0.25, step: 300)
      board.histogram("größe", [[2], [2]], step: 1)
    end

    expect(event_bytes).to eq(File.binread(fixture("tensorflow/events.bin")))
  end

  it "writes an image as a PNG, with floats scaled" do
    described_class.open(folder) { |board| board.image("a", [[0.0, 0.5, 2.0]], step: 0) }
    png = records.last[/\x89PNG.*/mn]

    expect(TensorStream.image.decode_image(png).eval).to eq([[[0], [128], [255]]])
  end

  it "marks a restart twice, as TensorBoard's Python server purges nothing at a run's first mark" do
    described_class.new(folder, purge_from: 7).close
    step = "\x10\x07".b
    session_start = "\x3a\x02\x08\x01".b

    expect(records.drop(1)).to match([include(step, session_start)] * 2)
  end

  it "gets each epoch's scores from a fit" do
    trainer = TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(1), loss: :mse)
    history = trainer.fit([[1.0]], [3.0], epochs: 2, tensorboard: folder, verbose: false)
    # The first record is the file's version. A scalar's record ends in its float.
    written = records.drop(1).map { |record| record[-4..].unpack1("e") }

    expect(written).to eq(history.map { |scores| scores[:loss] })
  end

  describe "refuses" do
    def expect_refusal
      described_class.open(folder) do |board|
        expect { yield board }.to raise_error(TensorStream::ValueError)
      end
    end

    it "a scalar that is no number" do
      expect_refusal { |board| board.scalar("a", nil, step: 0) }
    end

    it "a negative step" do
      expect_refusal { |board| board.scalar("a", 1, step: -1) }
    end

    it "a histogram of NaN" do
      expect_refusal { |board| board.histogram("a", [1.0, Float::NAN], step: 0) }
    end

    it "a histogram of nothing" do
      expect_refusal { |board| board.histogram("a", [], step: 0) }
    end

    it "an image with one axis" do
      expect_refusal { |board| board.image("a", [1], step: 0) }
    end
  end
end
