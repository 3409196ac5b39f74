# frozen_string_literal: true

require "json"

module TensorStreamRs
  module Checkpoint
    # A checkpoint as safetensors. That format has no strings, so they go in its metadata.
    module SafetensorsFile
      # The keys of the metadata.
      STRINGS = "tensor_stream_rs.strings"
      NAMING = "tensor_stream_rs.naming"
      CHECKSUM = "tensor_stream_rs.crc32"

      class << self
        def write(path, tensors)
          strings = tensors.select { |_, tensor| tensor.dtype == :string }
          numbers = tensors.except(*strings.keys).transform_keys { |name| NamedTensors.name_from(name) }

          metadata = {NAMING => SavedNames::VERSION.to_s}
          metadata[STRINGS] = encode_strings(strings) unless strings.empty?
          metadata[CHECKSUM] = checksum(numbers, metadata)
          NamedTensors.write_safetensors(path, numbers, metadata)
        end

        # Yields as {YamlFile.read} does.
        def read(path)
          numbers, metadata = Native.read_tensors(path, nil)
          if metadata.key?(CHECKSUM) && metadata[CHECKSUM] != checksum(numbers, metadata)
            raise FormatError, "it is damaged: its contents do not match its checksum"
          end

          tensors = numbers.merge(decode_strings(metadata.fetch(STRINGS, "{}")))
          saved_names = yield(tensors.keys, metadata.key?(NAMING))
          saved_names.transform_values { |saved_name| tensors.fetch(saved_name) }
        end

        private

        def checksum(tensors, metadata)
          format("%08x", Native.crc32(tensors.to_a, metadata.except(CHECKSUM).to_a))
        end

        # JSON, with each string as its encoding's name and its bytes in Base64.
        def encode_strings(tensors)
          records = tensors.transform_values do |tensor|
            values = tensor.reshape(-1).to_a.map { |text| [text.encoding.name, [text].pack("m0")] }
            {shape: tensor.shape, values:}
          end
          JSON.generate(records)
        end

        def decode_strings(json)
          JSON.parse(json).to_h.transform_values do |record|
            values = record.fetch("values").map { |encoding, base64| base64.unpack1("m0").force_encoding(encoding) }
            Tensor.new(values, dtype: :string, shape: record.fetch("shape"))
          end
        rescue JSON::ParserError, ArgumentError, KeyError, NoMethodError, TypeError, TensorStream::ValueError => error
          raise FormatError, "its strings are damaged: #{error.message[0, 200]}"
        end
      end
    end
  end
end
