# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Turns the attributes of a TensorFlow node into Ruby values.
    module Attributes
      # Each type's name, and the `unpack` directive of its raw bytes.
      TYPES = {
        "DT_FLOAT" => [:float32, "e"], "DT_DOUBLE" => [:float64, "E"], "DT_FLOAT64" => [:float64, "e"], "DT_HALF" => [:float16, "S<"],
        "DT_INT8" => [:int8, "c"], "DT_INT16" => [:int16, "s<"], "DT_INT32" => [:int32, "l<"], "DT_INT64" => [:int64, "q<"],
        "DT_UINT8" => [:uint8, "C"], "DT_UINT16" => [:uint16, "S<"], "DT_UINT32" => [:uint32, "L<"], "DT_UINT64" => [:uint64, "Q<"],
        "DT_BOOL" => [:boolean, "C"], "DT_STRING" => [:string, nil]
      }.freeze
      SPECIAL_FLOATS = {"inf" => Float::INFINITY, "-inf" => -Float::INFINITY, "nan" => Float::NAN, "-na" => Float::NAN}.freeze

      # TensorStream writes some attributes twice, the first time properly.
      def self.of(node)
        node.fetch("attr", []).reverse.to_h { |attribute| [TextFormat.string(attribute.dig("key", 0)).to_sym, attribute.dig("value", 0)] }
          .transform_values { |message| values(message || {}).last }.compact
      end

      def self.values(message)
        # TensorStream writes a value as text before writing it properly.
        kind, fields = message.to_a.last
        fields.to_a.map { |field| value(kind, field) }
      end

      def self.value(kind, field)
        case kind
        when "s" then TextFormat.string(field)
        when "sym" then field.to_sym
        when "i" then Integer(field, 10)
        when "f" then float(field)
        when "b" then field == "true"
        when "type", "dtype" then TYPES.dig(field.delete_suffix("_REF"), 0)
        when "shape" then shape(field)
        when "list" then values(field)
        when "tensor" then tensor(field)
        end
      end

      def self.shape(message)
        unless message.key?("unknown_rank")
          Inference::Dims.from(message.fetch("dim", []).map { |dim| Integer(dim.dig("size", 0) || "0", 10, exception: false) })
        end
      end

      def self.float(text) = SPECIAL_FLOATS[text.downcase[/\A-?inf|\Anan|\A-na/]] || Float(text.delete_suffix("f"))

      def self.tensor(message)
        name = message.dig("dtype", 0)
        content = message.dig("tensor_content", 0)
        listed = message.find { |key, _| key.end_with?("val") }&.last || []
        decode(name, shape(message.dig("tensor_shape", 0) || {}), content && TextFormat.bytes(content), listed)
      end

      # @param content [String, nil] raw bytes
      # @param listed [Array<String>] the items as text, whose last is repeated as needed
      def self.decode(name, dims, content, listed)
        type, directive = TYPES.fetch(name) { raise FormatError, "unknown dtype #{name}" }
        count = dims && Inference::Dims.product(dims)
        raise FormatError, "a constant cannot have the shape #{dims.inspect}" unless dims && count
        raise LimitError, "a constant of shape #{dims} is too large" if count > 2**58 || dims.size > 32
        return [] if count.zero?

        items = (content && directive) ? content.unpack("#{directive}*") : listed.map { |text| item(type, text) }
        items = [item(type, (type == :string) ? "" : "0")] if items.empty? && !content
        raise FormatError, "a constant of shape #{dims} has #{items.size} items" if content ? items.size != count : items.size > count

        items = items.map { |bits| half(bits) } if type == :float16
        items = items.map { |bit| bit != 0 } if type == :boolean
        filled(items, type, dims.compact)
      end

      def self.filled(items, type, dims)
        return Repeats.nested(items, dims) unless Repeats.many?(items.size, dims)

        Repeats.check_file(items.size, dims)
        Repeats.tensor(Tensor.new(items, dtype: Inference::Types.float?(type) ? :float64 : type), dims)
      end

      def self.item(type, text)
        case type
        when :string then TextFormat.string(text)
        when :float32, :float64 then float(text)
        when :boolean then %w[true 1].include?(text) ? 1 : 0
        else Integer(text, 10)
        end
      end

      def self.half(bits)
        exponent, fraction = bits[10, 5], bits[0, 10]
        size = case exponent
        when 0 then Math.ldexp(fraction, -24)
        when 31 then fraction.zero? ? Float::INFINITY : Float::NAN
        else Math.ldexp(1024 + fraction, exponent - 25)
        end
        (bits[15] == 1) ? -size : size
      end
      private_class_method :values, :value, :shape, :float, :tensor, :filled, :item, :half
    end
  end
end
