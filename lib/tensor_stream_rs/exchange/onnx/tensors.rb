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

        # @param path [String, nil] nil for a model that came from an IO
        def initialize(path)
          @path = path
          @data_files = {}
        end

        # @return [Tensor, PackedTensor]
        def read(message)
          code = message.fetch(:data_type, 0)
          shape = message[:dims].to_a
          raise FormatError, "the tensor #{message[:name].inspect} has the shape #{shape}" if shape.any?(&:negative?)
          return Native.from_bfloat16(elements(message, :uint16, shape)) if code == BFLOAT16

          narrow_type = Onnx.narrow_type(code)
          narrow_type ? packed(message, narrow_type, shape) : elements(message, Onnx.dtype(code), shape)
        end

        private

        def elements(message, dtype, shape)
          return Tensor.new(message.fetch(:string_data, []), dtype:, shape:) if dtype == :string

          bytes = (message[:data_location] == EXTERNAL) ? external(message, dtype, shape) : message[:raw_data]
          Native.reinterpret(bytes || listed(message, dtype), dtype, shape)
        end

        def packed(message, type, shape)
          byte_count = (shape.reduce(type.bits, :*) + 7) / 8
          raise FormatError, "the tensor #{message[:name].inspect} has the shape #{shape}" if byte_count >= MAX_OFFSET

          PackedTensor.new(elements(message, :uint8, [byte_count]), shape, type)
        end

        def listed(message, dtype)
          items = message[LIST_FIELDS.fetch(dtype, :int32_data)] || Tensor.new([])
          # float16 is listed as its bits.
          items.cast((dtype == :float16) ? :uint16 : dtype)
        end

        def external(message, dtype, shape)
          path = @path or raise FormatError, "it keeps its weights in other files, so it must be loaded from a path"

          place = message.fetch(:external_data, []).to_h { |entry| [entry[:key], entry[:value]] }
          bytesize = shape.reduce(Tensor.new(shape: [], dtype:).bytesize, :*)
          offset = decimal(place.fetch("offset", 0))
          length_agrees = decimal(place.fetch("length", bytesize)) == bytesize && bytesize < MAX_OFFSET
          unless place["location"] && offset&.between?(0, MAX_OFFSET) && length_agrees
            raise FormatError, "the tensor #{message[:name].inspect} of #{bytesize} bytes cannot be at #{place}"
          end

          data_file = (@data_files[place["location"]] ||= Files.referenced_by(path, place["location"]))
          Files.reading(data_file) { |file| Native.read_span(file, offset.to_i, bytesize) }
        end

        def decimal(text) = Integer(text.to_s, 10, exception: false)
      end
    end
  end
end
