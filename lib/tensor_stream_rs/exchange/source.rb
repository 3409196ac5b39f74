# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Opens a model's file or IO, and tells its format by its content.
    module Source
      # A binary GraphDef starts with a node's tag, its length and its name's tag. An ONNX model starts with a version.
      BINARY_GRAPH = /\A\n[\x80-\xff]*[\x00-\x7f]\n/n
      TEXT_GRAPH = /\A(\xEF\xBB\xBF)?\s*(#|(node|versions|library)\b)/n
      # Blank lines and comments can start as a binary graph does, but only that goes on to the tag of a node's op.
      OP_TAG = "\x12"
      # Enough to tell the formats apart.
      HEAD_BYTES = 64

      # Files that are often mistaken for a model, by how they start.
      OTHER_FORMATS = {
        "version https://git-lfs" => "it is a Git LFS pointer; git lfs pull fetches the data",
        "PK" => "it is a zip archive; load_tensors reads PyTorch's weights, but a model must be exported to ONNX",
        "\x89HDF".b => "it is an HDF5 file; a Keras model must be frozen, or exported to ONNX"
      }.freeze

      class << self
        # @yieldparam definition [Definition] any error that the block raises about it names the file
        def open(source)
          return yield read_bytes(source.read.to_s.b) if stream?(source)

          Files.reading(source) { |path| yield read_file(path) }
        end

        private

        # A File or a Pathname is read by its path, so that weights in files beside it can be found.
        def stream?(source)
          return false unless source.respond_to?(:read)

          !(source.respond_to?(:to_path) && source.to_path && File.file?(source))
        end

        def read_file(path)
          case format_of(File.binread(path, HEAD_BYTES).to_s)
          when :binary_graph then TensorFlow::Reader.new(GraphDef::SCHEMA.read(path)).read
          when :text_graph then TensorFlow::Reader.new(GraphDef.parse(File.binread(path))).read
          else while_loading_importer { read_onnx(path) }
          end
        end

        def read_onnx(path)
          message = Onnx::SCHEMA.read(path)
          Onnx::Reader.new(path).read(message)
        end

        # The engine reads files without the GVL, so Ruby can load the importer's code in the meantime. The block must
        # not use the files that importing.rb requires.
        def while_loading_importer
          return yield if @importer_loaded

          loader = Thread.new { require_relative "importing" }
          yield
        ensure
          @importer_loaded = true if loader&.join
        end

        def read_bytes(bytes)
          require_relative "importing"
          case format_of(bytes)
          when :binary_graph then TensorFlow::Reader.new(GraphDef::SCHEMA.decode(bytes)).read
          when :text_graph then TensorFlow::Reader.new(GraphDef.parse(bytes)).read
          else Onnx::Reader.new(nil).read(Onnx::SCHEMA.decode(bytes))
          end
        end

        def format_of(head)
          raise FormatError, "the file is empty" if head.empty?

          OTHER_FORMATS.each { |start, advice| raise FormatError, advice if head.start_with?(start) }
          return :text_graph if TEXT_GRAPH.match?(head) && !head[0, HEAD_BYTES].to_s.include?(OP_TAG)

          BINARY_GRAPH.match?(head) ? :binary_graph : :onnx
        end
      end
    end
  end
end
