# frozen_string_literal: true

require "json"

module TensorStreamRs
  module Checkpoint
    # A checkpoint as safetensors. The format has no strings, so those go in its metadata, as JSON with each element in Base64.
    module SafetensorsFile
      STRINGS = "tensor_stream_rs.strings"
      NAMING = "tensor_stream_rs.naming"
      CHECKSUM = "tensor_stream_rs.crc32"

      def self.write(path, tensors)
        strings = tensors.select { |_, tensor| tensor.dtype == :string }
        records = strings.transform_values do |tensor|
          {shape: tensor.shape, values: tensor.reshape(-1).to_a.map { |text| [text.encoding.name, [text].pack("m0")] }}
        end
        metadata = {NAMING => SavedNames::VERSION.to_s}
        metadata[STRINGS] = JSON.generate(records) unless records.empty?
        numbers = tensors.except(*strings.keys).transform_keys { |name| NamedTensors.name_from(name) }
        NamedTensors.write_safetensors(path, numbers, metadata.merge(CHECKSUM => checksum(numbers, metadata)))
      end

      # Yields as {YamlFile.read} does.
      def self.read(path)
        tensors, metadata = Native.read_tensors(path, nil)
        if metadata.key?(CHECKSUM) && metadata[CHECKSUM] != checksum(tensors, metadata)
          raise FormatError, "it is damaged: its contents do not match its checksum"
        end

        tensors = tensors.merge(strings(metadata.fetch(STRINGS, "{}")))
        yield(tensors.keys, metadata.key?(NAMING)).transform_values { |saved_name| tensors.fetch(saved_name) }
      end

      def self.checksum(tensors, metadata) = format("%08x", Native.crc32(tensors.to_a, metadata.except(CHECKSUM).to_a))

      def self.strings(json)
        JSON.parse(json).to_h.transform_values do |record|
          values = record.fetch("values").map { |encoding, base64| base64.unpack1("m0").force_encoding(encoding) }
          Tensor.new(values, dtype: :string, shape: record.fetch("shape"))
        end
      rescue JSON::ParserError, ArgumentError, KeyError, NoMethodError, TypeError, TensorStream::ValueError => error
        raise FormatError, "its strings are damaged: #{error.message[0, 200]}"
      end
      private_class_method :checksum, :strings
    end
  end
end
