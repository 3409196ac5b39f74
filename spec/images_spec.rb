# frozen_string_literal: true

require "chunky_png"

RSpec.describe "Images" do
  include_context "with files"

  let(:ts) { TensorStream }
  let(:sessions) { %i[ruby_evaluator rust_evaluator].map { |evaluator| ts.session(evaluator) } }
  let(:session) { sessions.last }
  let(:random) { Random.new(3) }

  def image(name) = File.binread(fixture("images/#{name}"))

  def png(colors, **format) = ChunkyPNG::Image.new(7, 5, Array.new(35) { colors.sample(random:) }).to_blob(format)

  def colors(count) = Array.new(count) { random.rand(2**32) }

  def expect_agreement(node) = expect(session.run(node)).to(eq(sessions.first.run(node)))

  it "decodes every kind of PNG as the Ruby evaluator does" do
    modes = [ChunkyPNG::COLOR_GRAYSCALE, ChunkyPNG::COLOR_GRAYSCALE_ALPHA, ChunkyPNG::COLOR_TRUECOLOR, ChunkyPNG::COLOR_TRUECOLOR_ALPHA]
    files = %w[gray16 gray_alpha16 rgb16 rgba16 clear_color].map { |name| image("#{name}.png") }
    [false, true].each do |interlace|
      files += modes.map { |color_mode| png(colors(99), color_mode:, interlace:) }
      files += [1, 2, 4, 8].map { |bit_depth| png(colors(2**bit_depth), color_mode: ChunkyPNG::COLOR_INDEXED, bit_depth:, interlace:) }
      files += [1, 2, 4].map { |bit_depth| png(colors(99), color_mode: ChunkyPNG::COLOR_GRAYSCALE, bit_depth:, interlace:) }
    end
    files.product([0, 1, 3, 4]) { |file, channels| expect_agreement(ts.image.decode_png(file, channels:)) }
  end

  it "resamples as the Ruby evaluator does" do
    file = png(colors(99))
    [[1, 1], [5, 7], [2, 3], [10, 14], [13, 4], [3, 31]].product(%i[bilinear nearest_neighbor], [1, 4]) do |new_shape, resample_method, channels|
      expect_agreement(ts._op(:decode_png, file, data_type: :uint8, channels:, new_shape:, resample_method:))
    end
  end

  it "encodes the pixels that the Ruby evaluator does" do
    [1, 3, 4].product([nil, [4, 2]]) do |channels, new_shape|
      pixels = Array.new(3) { Array.new(5) { Array.new(channels) { random.rand(256) } } }
      encoded = ts.image.encode_png(ts.constant(pixels, dtype: :uint8), new_shape:)
      theirs, ours = sessions.map { |own| ChunkyPNG::Image.from_blob(own.run(encoded)) }
      expect(ours).to eq(theirs)
    end
  end

  # JPEG decoders may round differently.
  {"baseline.jpg" => 3, "progressive.jpg" => 3, "gray.jpg" => 1}.each do |name, channels|
    it "decodes #{name} within a few levels of libjpeg" do
      theirs, ours = sessions.map { |own| TensorStreamRs::Tensor.new(own.run(ts.image.decode_jpeg(image(name), channels:)), dtype: :float32) }
      expect(ours.shape).to eq([19, 21, channels])
      expect(ours.allclose?(theirs, atol: 4)).to be(true)
    end
  end

  it "converts a JPEG between gray and color" do
    gray, tripled, dulled = [["gray.jpg", 1], ["gray.jpg", 0], ["baseline.jpg", 1]].map { |name, channels| session.run(ts.image.decode_jpeg(image(name), channels:)) }
    expect(tripled).to eq(gray.map { |row| row.map { |pixel| pixel * 3 } })
    expect(TensorStreamRs::Tensor.new(dulled, dtype: :float32).allclose?(gray, atol: 2)).to be(true)
  end

  %w[arithmetic arithmetic_progressive cmyk restarts rgb_coded sampled_1x2 sampled_chroma].product([1, 3]) do |kind, channels|
    it "decodes #{kind}.jpg to #{channels} channels as libjpeg does" do
      decoded = session.run(ts.image.decode_jpeg(image("#{kind}.jpg"), channels:))
      expect(decoded.flatten).to eq(image("#{kind}.#{channels}.pnm").bytes.last(19 * 21 * channels))
    end
  end

  describe "with an EXIF orientation" do
    def decoded(bytes) = session.run(ts.image.decode_image(bytes), as: :tensor)

    # What Pillow shows of the file.
    def upright(name)
      _kind, size, _depth, samples = image("#{name}.pnm").split("\n", 4)
      width, height = size.split.map(&:to_i)
      TensorStreamRs::Tensor.from_binary(samples, shape: [height, width, 3], dtype: :uint8)
    end

    [*(1..8).map { |code| "turned_#{code}.png" }, "turned_6.jpg"].each do |name|
      it "turns #{name} upright in decode_image" do
        expect(decoded(image(name))).to eq(upright(name))
      end
    end

    it "keeps the stored pixels in decode_jpeg and decode_png" do
      expect(decoded_jpeg(image("turned_6.jpg"))).to eq(decoded(image("baseline.jpg")))
      expect(session.run(ts.image.decode_png(image("turned_6.png"), channels: 3), as: :tensor)).to eq(upright("turned_1.png"))
    end

    it "gives the stored pixels if the metadata is damaged" do
      expect(decoded(image("turned_6.jpg").sub("MM\0*".b, "????"))).to eq(decoded(image("baseline.jpg")))
    end
  end

  def decoded_jpeg(bytes) = session.run(ts.image.decode_jpeg(bytes), as: :tensor)

  %w[baseline gray progressive restarts].each do |kind|
    it "passes over stray bytes, and a missing end marker, in #{kind}.jpg" do
      clean = image("#{kind}.jpg")
      strays = [clean.index("\xff\xdb".b), clean.rindex("\xff\xda".b)].map { |at| clean.dup.insert(at, "\0\1stray") }
      expect([*strays, clean[...-1], clean[...-2], "#{clean}trailer"].map { |bytes| decoded_jpeg(bytes) }).to all(eq(decoded_jpeg(clean)))
    end
  end

  %w[baseline progressive restarts arithmetic arithmetic_progressive].each do |kind|
    it "does not take #{kind}.jpg that is cut short for one that lacks only its end marker" do
      clean = image("#{kind}.jpg")
      (0...clean.size - 4).each do |length|
        expect { decoded_jpeg(clean[0, length]) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /damaged/), "at #{length} of #{clean.size}"
      end
    end
  end

  it "calls a kind of JPEG that it cannot read unsupported" do
    frame = "\xff\xc0\0\x11\x08".b
    others = ["\xff\xc1\0\x11\x0c", "\xff\xc5\0\x11\x08"].map { |other| image("baseline.jpg").sub(frame, other.b) }
    [image("sampled_3x1.jpg"), *others].zip(["sampling factor is 3", "12 bits", "hierarchical"]) do |bytes, cause|
      expect { decoded_jpeg(bytes) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /unsupported JPEG: .*#{cause}/)
    end
  end

  it "raises for a damaged image" do
    {decode_png: %w[rgba16.png], decode_jpeg: %w[baseline.jpg progressive.jpg gray.jpg]}.each do |decode, names|
      names.flat_map { |name| ["", "text", image(name)[0, 30], image(name)[0...-30]] }.each do |bytes|
        expect { session.run(ts.image.public_send(decode, bytes)) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /damaged/)
      end
    end
  end

  it "refuses a header that claims more than the file could hold" do
    jpeg = image("baseline.jpg").sub([19, 21].pack("n*"), [60_000, 60_000].pack("n*"))
    [ts.image.decode_png(image("huge_claim.png")), ts.image.decode_jpeg(jpeg)].each do |node|
      expect { session.run(node) }.to raise_error(TensorStreamRs::LimitError, /claims/)
    end
  end
end
