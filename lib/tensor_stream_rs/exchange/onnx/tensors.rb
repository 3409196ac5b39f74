# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Reads the tensors of one model, from its message or from the files beside it.
      class Tensors
        # Where a type's elements are if they are not raw bytes. The narrower types use `int32_data`.
        LIST_FIELDS = {
          float32: :float_data, float64: :double_data, int64: :int64_data, uint32: :uint64_data, uint64: :uint64_data
        }.freeze
        # The `data_location` of a tensor in another file.
        EXTERNAL = 1
        MAX_OFFSET = 1 << 62
        FEWEST_TO_NARROW = 4096

        # Where a tensor's bytes are, in a file beside the model.
        Span = Struct.new(:file, :offset, :bytesize)

        # @param path [String, nil] nil for a model that came from an IO
        def initialize(path)
          @path = path
          @data_files = {}
          @read_ahead = {}.compare_by_identity
        end

        # Reads the bytes of those that are in other files, with one call of the engine for each file.
        def read_ahead(messages)
          external = messages.select { |message| external?(message) && supported?(message) }
          spans = external.map { |message| span(message) }
          external.zip(read_spans(spans)) { |message, bytes| @read_ahead[message] = bytes }
        end

        # @return [Tensor, PackedTensor]
        def read(message)
          stored = elements(message)
          code = type_code(message)
          return Native.from_bfloat16(stored) if code == BFLOAT16

          narrow_type = Onnx.narrow_type(code)
          return PackedTensor.new(stored, declared_shape(message), narrow_type) if narrow_type

          Native.narrow_if_exact(stored) if large_matrix?(stored)
          stored
        end

        private

        # Most language models are trained in bfloat16, and exporters widen them. Products and lookups can read such a
        # weight, or the scales of its blocks, in 16 bits again. Convolutions cannot.
        def large_matrix?(tensor) = tensor.size >= FEWEST_TO_NARROW && tensor.rank <= 2

        def type_code(message) = message.fetch(:data_type, 0)

        def external?(message) = message[:data_location] == EXTERNAL

        # Whether its type is one of ours, and has raw bytes.
        def supported?(message)
          stored_dtype(message) != :string
        rescue Unsupported
          false
        end

        def stored_dtype(message)
          code = type_code(message)
          return :uint16 if code == BFLOAT16

          Onnx.narrow_type(code) ? :uint8 : Onnx.dtype(code)
        end

        def declared_shape(message)
          shape = message[:dims].to_a
          shape.any?(&:negative?) ? refuse_shape(message) : shape
        end

        # A narrow type is stored as a vector of bytes.
        def stored_shape(message)
          shape = declared_shape(message)
          narrow_type = Onnx.narrow_type(type_code(message))
          return shape unless narrow_type

          byte_count = (shape.reduce(narrow_type.bits, :*) + 7) / 8
          (byte_count < MAX_OFFSET) ? [byte_count] : refuse_shape(message)
        end

        def refuse_shape(message)
          raise FormatError, "the tensor #{message[:name].inspect} has the shape #{message[:dims].to_a}"
        end

        def elements(message)
          shape = stored_shape(message)
          dtype = stored_dtype(message)
          return Tensor.new(message.fetch(:string_data, []), dtype:, shape:) if dtype == :string

          bytes = external?(message) ? external_bytes(message) : message[:raw_data]
          Native.reinterpret(bytes || listed(message, dtype), dtype, shape)
        end

        def listed(message, dtype)
          items = message[LIST_FIELDS.fetch(dtype, :int32_data)] || Tensor.new([])
          # float16 is listed as its bits.
          items.cast((dtype == :float16) ? :uint16 : dtype)
        end

        def external_bytes(message)
          @read_ahead.delete(message) || read_spans([span(message)]).fetch(0)
        end

        # @return [Array<Tensor>] the bytes of each
        def read_spans(spans)
          by_file = spans.group_by(&:file).to_h do |file, group|
            bytes = Files.reading(file) do |path|
              Native.read_spans(path, group.map { |span| [span.offset, span.bytesize] }, TensorStreamRs.threads)
            end
            [file, bytes]
          end
          spans.filter_map { |span| by_file.fetch(span.file).shift }
        end

        def span(message)
          path = @path or raise FormatError, "it keeps its weights in other files, so it must be loaded from a path"

          place = message.fetch(:external_data, []).to_h { |entry| [entry[:key], entry[:value]] }
          bytesize = stored_shape(message).reduce(Tensor.new(shape: [], dtype: stored_dtype(message)).bytesize, :*)
          offset = decimal(place.fetch("offset", 0))
          length_agrees = decimal(place.fetch("length", bytesize)) == bytesize && bytesize < MAX_OFFSET
          unless place["location"] && offset&.between?(0, MAX_OFFSET) && length_agrees
            raise FormatError, "the tensor #{message[:name].inspect} of #{bytesize} bytes cannot be at #{place}"
          end

          file = (@data_files[place["location"]] ||= Files.referenced_by(path, place["location"]))
          Span.new(file, offset.to_i, bytesize)
        end

        def decimal(text) = Integer(text.to_s, 10, exception: false)
      end
    end
  end
end
