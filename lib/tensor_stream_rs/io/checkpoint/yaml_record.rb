# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # One variable in a YAML checkpoint. TensorStream reads `shape` and `data`, which must be of the declared type, and
    # ignores the keys that we add:
    #
    # - `dtype` is the type of `data`.
    # - `held_dtype` is the type that the session held, if that was another.
    # - `held_data` has the values in that type, if `data` cannot give them back bit for bit.
    module YamlRecord
      KEYS = %w[shape dtype held_dtype held_data data].freeze

      class << self
        # @param declared [Symbol, nil] the variable's type
        def write(held, declared)
          return write_strings(held) if held.dtype == :string

          packed = held.cast(packed_type(held.dtype, declared))
          record = {"shape" => held.shape, "dtype" => packed.dtype.to_s}
          if packed.dtype != held.dtype
            record["held_dtype"] = held.dtype.to_s
            # The low bits of doubles are noise, which takes long to deflate and hardly shrinks.
            record["held_data"] = PackedData.write(held, compress: false) unless recoverable?(held, packed)
          end
          # Last, so that a record that is cut short lacks it.
          record.merge("data" => PackedData.write(packed))
        end

        def whole?(record)
          return false unless record.is_a?(Hash) && (record.keys - KEYS).empty?
          return false unless record["shape"].is_a?(Array) && record["data"].is_a?(String)
          return true unless record.key?("held_data")

          record["held_data"].is_a?(String) && record.key?("held_dtype")
        end

        # @param assumed_type [Symbol] the variable's type when it was saved, for a record that gives none
        def read(record, assumed_type)
          shape = record.fetch("shape")
          dtype = record.fetch("dtype") { without_half(assumed_type) }
          packed = PackedData.read(record.fetch("data"), shape, dtype)
          return packed unless record.key?("held_dtype")
          return packed.cast(record.fetch("held_dtype")) unless record.key?("held_data")

          held = PackedData.read(record.fetch("held_data"), shape, record.fetch("held_dtype"))
          (held.dtype == :string) ? map_strings(held) { |text| untagged(text) } : held
        end

        private

        # TensorStream declares a variable float32 unless it is told otherwise, even one that holds booleans.
        def packed_type(held, declared)
          are_numbers = HeldValues.number?(held) && HeldValues.number?(declared)
          without_half((declared && are_numbers) ? declared : held)
        end

        # TensorStream packs float16 as float32.
        def without_half(type) = (type == :float16) ? :float32 : type

        # Whether `packed` gives `held` back bit for bit.
        def recoverable?(held, packed)
          recovered = packed.cast(held.dtype)
          # An integer type has no -0.0, which `==` cannot tell from 0.0.
          may_lose_sign = Inference::Types.float?(held.dtype) && Inference::Types.integer?(packed.dtype)
          may_lose_sign ? recovered.to_binary == held.to_binary : recovered == held
        end

        # YAML has only UTF-8 and bytes, so other strings are also written with their encodings.
        def write_strings(held)
          record = {"shape" => held.shape, "dtype" => "string"}
          all_utf8 = held.reshape(-1).to_a.all? { |text| Utf8.valid?(text) }
          return record.merge("data" => PackedData.write(held)) if all_utf8

          record["held_dtype"] = "string"
          record["held_data"] = PackedData.write(map_strings(held) { |text| tagged(text) })
          record.merge("data" => PackedData.write(map_strings(held) { |text| Utf8.valid?(text) ? text : text.b }))
        end

        def tagged(text) = "#{text.encoding.name} #{[text].pack("m0")}"

        def untagged(text)
          encoding, _, base64 = text.partition(" ")
          base64.unpack1("m0").to_s.force_encoding(encoding)
        end

        def map_strings(tensor, &block)
          Tensor.new(tensor.reshape(-1).to_a.map(&block), dtype: :string, shape: tensor.shape)
        end
      end
    end
  end
end
