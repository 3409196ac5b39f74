# frozen_string_literal: true

# `rake training:tensorboard` gives such files to TensorBoard itself.
RSpec.describe TensorStreamRs::TensorBoard do
  include_context "with files"

  def records
    data = StringIO.new(File.binread(Dir["#{folder}/events.out.tfevents.*"].first))
    Enumerator.produce { data.eof? ? raise(StopIteration) : data.read(data.read(12).unpack1("Q<") + 4)[...-4] }.to_a
  end

  it "writes the bytes that TensorFlow's own writer does" do
    allow(Time).to receive(:now).and_return(Time.at(1000))
    described_class.open(folder) do |board|
      board.scalar("loss", 0.25, step: 300)
      board.histogram("größe", [[2], [2]], step: 1)
    end
    expect(File.binread(Dir["#{folder}/*"].first)).to eq(File.binread(fixture("tensorflow/events.bin")))
  end

  it "writes an image as a PNG, with floats scaled" do
    described_class.open(folder) { |board| board.image("a", [[0.0, 0.5, 2.0]], step: 0) }
    expect(TensorStream.image.decode_image(records.last[/\x89PNG.*/mn]).eval).to eq([[[0], [128], [255]]])
  end

  it "gets each epoch's scores from a fit" do
    trainer = TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(1), loss: :mse)
    history = trainer.fit([[1.0]], [3.0], epochs: 2, tensorboard: folder, verbose: false)
    expect(records.drop(1).map { |record| record[-4..].unpack1("e") }).to eq(history.map { |scores| scores[:loss] })
  end

  it "refuses what it cannot show" do
    described_class.open(folder) do |board|
      [-> { board.scalar("a", nil, step: 0) }, -> { board.scalar("a", 1, step: -1) }, -> { board.histogram("a", [1.0, Float::NAN], step: 0) },
        -> { board.histogram("a", [], step: 0) }, -> { board.image("a", [1], step: 0) }].each { |call| expect(&call).to raise_error(TensorStream::ValueError) }
    end
  end
end
