# frozen_string_literal: true

require "zlib"

module TensorStreamRs
  module Checkpoint
    # A tensor's elements as Base64 of a zlib stream, whose checksum covers them. Numbers are little-endian, and
    # strings are a YAML list.
    module PackedData
      MAX_ELEMENT_BYTES = 8
      # The shape does not say how long strings are. They may inflate to this, or by this factor if that is more.
      STRING_BYTES = 64 << 20
      STRING_FACTOR = 100

      class << self
        def write(tensor, compress: true)
          data = (tensor.dtype == :string) ? deflated_strings(tensor) : deflate(tensor.to_binary, compress:)
          [data].pack("m0")
        end

        # @raise [ArgumentError, Zlib::Error, Psych::Exception] if it is damaged
        def read(base64, shape, dtype)
          is_shape = shape.size <= 32 && shape.all?(Integer) && shape.all?(0...1 << 58)
          raise ArgumentError, "its shape is #{shape.inspect[0, 80]}" unless is_shape

          data = base64.delete("\r\n ").unpack1("m0").to_s
          (dtype.to_s == "string") ? strings(data, shape) : numbers(data, shape, dtype)
        end

        private

        def deflate(bytes, compress:)
          Zlib::Deflate.deflate(bytes, compress ? Zlib::BEST_SPEED : Zlib::NO_COMPRESSION)
        end

        def deflated_strings(tensor)
          text = Native.yaml_flow(tensor.reshape(-1))
          data = deflate(text, compress: true)
          # A reader would take strings that shrink too well for a decompression bomb.
          (text.bytesize > max_string_bytes(data)) ? deflate(text, compress: false) : data
        end

        def max_string_bytes(data) = [STRING_BYTES, STRING_FACTOR * data.bytesize].max

        def numbers(data, shape, dtype)
          bytes = inflate(data, shape.reduce(MAX_ELEMENT_BYTES, :*))
          raise ArgumentError, "it has more data than its shape #{shape} holds" unless bytes

          begin
            Tensor.from_binary(bytes, shape:, dtype:)
          rescue LimitError => error
            # The data is within the limit, so the shape is at fault.
            raise FormatError, error.message
          end
        end

        def strings(data, shape)
          max_bytes = max_string_bytes(data)
          text = inflate(data, max_bytes)
          raise LimitError, "a variable's strings inflate to more than #{max_bytes} bytes" unless text

          # The YAML has an entry for each string, and at worst a list around it for each axis.
          max_entries = shape.reduce(shape.size + 2) { |count, size| size.zero? ? count : count * size }
          values = BoundedYaml.load(text.force_encoding(Encoding::UTF_8), max_entries:)
          raise ArgumentError, "its strings are not a list" unless values.is_a?(Array)

          Tensor.new(values, shape:, dtype: :string)
        end

        # @return [String, nil] nil as soon as there are more than `max_bytes`
        def inflate(data, max_bytes)
          stream = Zlib::Inflate.new
          bytes = "".b
          stream.inflate(data) do |chunk|
            bytes << chunk
            return nil if bytes.bytesize > max_bytes
            raise LimitError, "a variable is above the memory limit" if bytes.bytesize > TensorStreamRs.memory_limit
          end
          raise Zlib::BufError, "its data is cut short" unless stream.finished?

          bytes
        ensure
          stream.reset
          stream.close
        end
      end
    end
  end
end
