# frozen_string_literal: true

require "digest"
require "fileutils"
require "open-uri"
require "tensor_stream_rs"
require "zlib"

# Zalando's Fashion-MNIST: 28x28 grey pictures of ten kinds of clothing. It is read from the folder that
# FASHION_MNIST_DIR names or from Debian's dataset-fashion-mnist package, and is otherwise downloaded once.
module FashionMnist
  DEBIAN = "/usr/share/datasets/fashion-mnist"
  SOURCE = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion"
  # Of the unpacked contents, which are the same however a copy was compressed.
  SHA256 = {
    "t10k-images-idx3-ubyte.gz" => "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte.gz" => "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    "train-images-idx3-ubyte.gz" => "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte.gz" => "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"
  }.freeze

  class << self
    # @return [Array(Tensor, Tensor)] 60,000 uint8 images, [60000, 28, 28], and their int32 labels
    def train = read("train")

    # @return [Array(Tensor, Tensor)] 10,000 more
    def test = read("t10k")

    private

    def read(part)
      images, labels = %w[images-idx3 labels-idx1].map { |kind| TensorStreamRs::Tensor.load(path("#{part}-#{kind}-ubyte.gz")) }
      [images, labels.cast(:int32)]
    end

    def path(name)
      folder = ENV.fetch("FASHION_MNIST_DIR") { DEBIAN if File.directory?(DEBIAN) }
      return File.join(folder, name) if folder

      cached = File.join(ENV.fetch("XDG_CACHE_HOME") { File.expand_path("~/.cache") }, "tensor_stream_rs", "fashion-mnist", name)
      download(name, cached) unless File.exist?(cached)
      cached
    end

    def download(name, path)
      url = "#{SOURCE}/#{name}"
      warn "Downloading #{url}"
      packed = URI.parse(url).open(&:read)
      abort "#{url} has the wrong checksum" unless Digest::SHA256.hexdigest(Zlib.gunzip(packed)) == SHA256.fetch(name)

      FileUtils.mkdir_p(File.dirname(path))
      File.binwrite("#{path}.part", packed)
      File.rename("#{path}.part", path)
    rescue OpenURI::HTTPError, SocketError, SystemCallError, Timeout::Error, Zlib::Error => error
      abort "Cannot download #{url} (#{error.message}). Set FASHION_MNIST_DIR to a folder with the four .gz files."
    end
  end
end
