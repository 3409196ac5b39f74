# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Reads the tensors of one model, from the message or from the files beside it.
      class Tensors
        LISTS = {float32: :float_data, float64: :double_data, int64: :int64_data, uint32: :uint64_data, uint64: :uint64_data}.freeze
        EXTERNAL = 1

        # @param path [String, nil] nil for a model that came from an IO
        def initialize(path)
          @path = path
        end

        def read(message)
          dtype, shape = Onnx.dtype(message.fetch(:data_type, 0)), message[:dims].to_a
          raise FormatError, "the tensor #{message[:name].inspect} has the shape #{shape}" if shape.any?(&:negative?)
          return Tensor.new(message.fetch(:string_data, []), dtype:, shape:) if dtype == :string

          bytes = (message[:data_location] == EXTERNAL) ? external(message, dtype, shape) : message[:raw_data]
          Native.reinterpret(bytes || listed(message, dtype), dtype, shape)
        end

        private

        # float16 is listed as its bits.
        def listed(message, dtype)
          message.fetch(LISTS.fetch(dtype, :int32_data)) { Tensor.new([]) }.cast((dtype == :float16) ? :uint16 : dtype)
        end

        def external(message, dtype, shape)
          raise FormatError, "it keeps its weights in other files, so it must be loaded from a path" unless (path = @path)

          entries = message.fetch(:external_data, []).to_h { |entry| entry.values_at(:key, :value) }
          needed = shape.reduce(Tensor.new(shape: [], dtype:).bytesize, :*)
          offset, length = {"offset" => 0, "length" => needed}.map do |key, default|
            Integer(entries.fetch(key, default).to_s, 10, exception: false)
          end
          unless entries["location"] && offset&.between?(0, 2**62) && length == needed && needed < 2**62
            raise FormatError, "the tensor #{message[:name].inspect} of #{needed} bytes cannot be at #{entries}"
          end

          Files.reading(Files.beside(path, entries["location"])) { |file| Native.read_span(file, offset, needed) }
        end
      end
    end
  end
end
