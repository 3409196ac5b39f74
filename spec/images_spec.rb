# frozen_string_literal: true

require "chunky_png"

RSpec.describe "Images" do
  include Graphs

  include_context "with files"

  let(:session) { tf.session(:rust_evaluator) }
  let(:ruby_session) { tf.session(:ruby_evaluator) }
  let(:random) { Random.new(3) }

  def image(name) = File.binread(fixture("images/#{name}"))

  describe "as PNG" do
    # A file of 7 x 5 pixels, drawn from so many random colors.
    def random_png(colors: 99, **format)
      palette = Array.new(colors) { random.rand(2**32) }
      ChunkyPNG::Image.new(7, 5, Array.new(35) { palette.sample(random:) }).to_blob(format)
    end

    def expect_evaluators_to_agree(node)
      expect(session.run(node)).to eq(ruby_session.run(node))
    end

    def expect_same_decoding(file)
      [0, 1, 3, 4].each { |channels| expect_evaluators_to_agree(tf.image.decode_png(file, channels:)) }
    end

    %w[gray16 gray_alpha16 rgb16 rgba16 clear_color].each do |name|
      it "decode as on the Ruby evaluator, for #{name}.png" do
        expect_same_decoding(image("#{name}.png"))
      end
    end

    [false, true].each do |interlace|
      context "with interlace: #{interlace}" do
        it "decode as on the Ruby evaluator, in each color mode" do
          [
            ChunkyPNG::COLOR_GRAYSCALE, ChunkyPNG::COLOR_GRAYSCALE_ALPHA,
            ChunkyPNG::COLOR_TRUECOLOR, ChunkyPNG::COLOR_TRUECOLOR_ALPHA
          ].each { |color_mode| expect_same_decoding(random_png(color_mode:, interlace:)) }
        end

        it "decode as on the Ruby evaluator, with a palette of each depth" do
          [1, 2, 4, 8].each do |bit_depth|
            file = random_png(colors: 2**bit_depth, color_mode: ChunkyPNG::COLOR_INDEXED, bit_depth:, interlace:)
            expect_same_decoding(file)
          end
        end

        it "decode as on the Ruby evaluator, with gray of less than a byte" do
          [1, 2, 4].each do |bit_depth|
            expect_same_decoding(random_png(color_mode: ChunkyPNG::COLOR_GRAYSCALE, bit_depth:, interlace:))
          end
        end
      end
    end

    %i[bilinear nearest_neighbor].each do |resample_method|
      it "resample by #{resample_method} as on the Ruby evaluator" do
        file = random_png
        [[1, 1], [5, 7], [2, 3], [10, 14], [13, 4], [3, 31]].product([1, 4]) do |new_shape, channels|
          expect_evaluators_to_agree(op(:decode_png, file, data_type: :uint8, channels:, new_shape:, resample_method:))
        end
      end
    end

    [1, 3, 4].product([nil, [4, 2]]) do |channels, new_shape|
      it "encode the Ruby evaluator's pixels, with #{channels} channels and new_shape: #{new_shape.inspect}" do
        pixels = Array.new(3) { Array.new(5) { Array.new(channels) { random.rand(256) } } }
        encoded = tf.image.encode_png(c(pixels, dtype: :uint8), new_shape:)
        ours = ChunkyPNG::Image.from_blob(session.run(encoded))
        theirs = ChunkyPNG::Image.from_blob(ruby_session.run(encoded))

        expect(ours).to eq(theirs)
      end
    end

    it "raise if they are damaged" do
      whole = image("rgba16.png")

      ["", "text", whole[0, 30], whole[0...-30]].each do |bytes|
        expect { session.run(tf.image.decode_png(bytes)) }.to raise_execution_error(/damaged/)
      end
    end

    it "are refused if the header claims more than the file could hold" do
      expect { session.run(tf.image.decode_png(image("huge_claim.png"))) }
        .to raise_error(TensorStreamRs::LimitError, /claims/)
    end
  end

  describe "as JPEG" do
    def decode(bytes, **options) = session.run(tf.image.decode_jpeg(bytes, **options), as: :tensor)

    # JPEG decoders may round differently.
    {"baseline.jpg" => 3, "progressive.jpg" => 3, "gray.jpg" => 1}.each do |name, channels|
      it "decode within a few levels of the Ruby evaluator's libjpeg, for #{name}" do
        ours = decode(image(name), channels:).cast(:float32)
        theirs = ruby_session.run(tf.image.decode_jpeg(image(name), channels:))

        expect(ours.shape).to eq([19, 21, channels])
        expect(ours).to be_allclose(theirs, atol: 4)
      end
    end

    kinds = %w[arithmetic arithmetic_progressive cmyk restarts rgb_coded sampled_1x2 sampled_chroma]
    kinds.product([1, 3]) do |kind, channels|
      it "decode exactly as libjpeg does, for #{kind}.jpg in #{channels} channels" do
        samples = image("#{kind}.#{channels}.pnm").bytes.last(19 * 21 * channels)

        expect(decode(image("#{kind}.jpg"), channels:).to_a.flatten).to eq(samples)
      end
    end

    it "turn from gray to color" do
      gray = decode(image("gray.jpg"), channels: 1)

      expect(decode(image("gray.jpg"), channels: 0).to_a).to eq(gray.broadcast_to([19, 21, 3]).to_a)
    end

    it "turn from color to gray" do
      gray = decode(image("gray.jpg"), channels: 1)

      expect(decode(image("baseline.jpg"), channels: 1).cast(:float32)).to be_allclose(gray.to_a, atol: 2)
    end

    %w[baseline.jpg gray.jpg progressive.jpg restarts.jpg].each do |name|
      it "may have stray bytes before a marker or after the end, for #{name}" do
        clean = image(name)
        first_table = clean.index("\xff\xdb".b)
        last_scan = clean.rindex("\xff\xda".b)

        expect(decode(clean.dup.insert(first_table, "\0\1stray"))).to eq(decode(clean))
        expect(decode(clean.dup.insert(last_scan, "\0\1stray"))).to eq(decode(clean))
        expect(decode("#{clean}trailer")).to eq(decode(clean))
      end

      it "may lack the end marker, or half of it, for #{name}" do
        clean = image(name)

        expect(decode(clean[...-1])).to eq(decode(clean))
        expect(decode(clean[...-2])).to eq(decode(clean))
      end
    end

    %w[baseline.jpg progressive.jpg restarts.jpg arithmetic.jpg arithmetic_progressive.jpg].each do |name|
      it "raise if they are cut short anywhere else, for #{name}" do
        clean = image(name)

        (0...clean.size - 4).each do |length|
          expect { decode(clean[0, length]) }.to raise_execution_error(/damaged/), "at #{length} of #{clean.size}"
        end
      end
    end

    %w[baseline.jpg progressive.jpg gray.jpg].each do |name|
      it "raise if they are damaged, for #{name}" do
        ["", "text", image(name)[0, 30], image(name)[0...-30]].each do |bytes|
          expect { decode(bytes) }.to raise_execution_error(/damaged/)
        end
      end
    end

    it "are refused if the header claims more than the file could hold" do
      bytes = image("baseline.jpg").sub([19, 21].pack("n*"), [60_000, 60_000].pack("n*"))

      expect { decode(bytes) }.to raise_error(TensorStreamRs::LimitError, /claims/)
    end

    describe "are called unsupported, and not damaged," do
      def with_frame_header(header) = image("baseline.jpg").sub("\xff\xc0\0\x11\x08".b, header.b)

      it "with a sampling factor of 3" do
        expect { decode(image("sampled_3x1.jpg")) }.to raise_execution_error(/unsupported JPEG: .*sampling factor is 3/)
      end

      it "with 12 bits" do
        expect { decode(with_frame_header("\xff\xc1\0\x11\x0c")) }
          .to raise_execution_error(/unsupported JPEG: .*12 bits/)
      end

      it "if they are hierarchical" do
        expect { decode(with_frame_header("\xff\xc5\0\x11\x08")) }
          .to raise_execution_error(/unsupported JPEG: .*hierarchical/)
      end
    end
  end

  describe "with an EXIF orientation" do
    def pixels_of(node) = session.run(node, as: :tensor)

    let(:stored_jpeg_pixels) { pixels_of(tf.image.decode_image(image("baseline.jpg"))) }

    def as_pillow_shows(name)
      _kind, size, _depth, samples = image("#{name}.pnm").split("\n", 4)
      width, height = size.split.map(&:to_i)
      TensorStreamRs::Tensor.from_binary(samples, shape: [height, width, 3], dtype: :uint8)
    end

    [*(1..8).map { |code| "turned_#{code}.png" }, "turned_6.jpg"].each do |name|
      it "are turned upright by decode_image, for #{name}" do
        expect(pixels_of(tf.image.decode_image(image(name)))).to eq(as_pillow_shows(name))
      end
    end

    it "keep the stored pixels in decode_jpeg" do
      expect(pixels_of(tf.image.decode_jpeg(image("turned_6.jpg")))).to eq(stored_jpeg_pixels)
    end

    it "keep the stored pixels in decode_png" do
      expect(pixels_of(tf.image.decode_png(image("turned_6.png"), channels: 3))).to eq(as_pillow_shows("turned_1.png"))
    end

    it "keep the stored pixels if the metadata is damaged" do
      damaged = image("turned_6.jpg").sub("MM\0*".b, "????")

      expect(pixels_of(tf.image.decode_image(damaged))).to eq(stored_jpeg_pixels)
    end
  end
end
