# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A model's file or IO, whose format is told by its content.
    module Source
      # A binary graph starts with a node's key, length and name, where a model has its version number.
      GRAPH = /\A\n[\x80-\xff]*[\x00-\x7f]\n/n
      TEXT = /\A(?!#{GRAPH})(\xEF\xBB\xBF)?\s*(#|(node|versions|library)\b)/n

      class << self
        # @yieldparam definition [Definition] any error that the block raises about it names the file
        def open(source)
          if source.respond_to?(:read) && !(source.respond_to?(:to_path) && source.to_path && File.file?(source))
            return yield read(source.read.to_s.b)
          end

          Files.reading(source) { |path| yield read(File.binread(path, 64).to_s, path) }
        end

        private

        def read(start, path = nil)
          raise FormatError, "the file is empty" if start.empty?
          raise FormatError, "it is a Git LFS pointer; git lfs pull fetches the data" if start.start_with?("version https://git-lfs")

          if start.start_with?("PK")
            raise FormatError, "it is a zip archive; load_tensors reads PyTorch's weights, but a model must be exported to ONNX"
          end
          raise FormatError, "it is an HDF5 file; a Keras model must be frozen, or exported to ONNX" if start.start_with?("\x89HDF".b)

          decode = ->(schema) { path ? schema.read(path) : schema.decode(start) }
          case start
          when TEXT then GraphDef::Reader.new.read(TextFormat.new(GraphDef::SCHEMA, GraphDef::ENUMS, path ? File.binread(path) : start).read)
          when GRAPH then GraphDef::Reader.new.read(decode.call(GraphDef::SCHEMA))
          else Onnx::Reader.new(path).read(decode.call(Onnx::SCHEMA))
          end
        end
      end
    end
  end
end
