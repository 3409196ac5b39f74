# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `Packer` turns a tensor's values into bytes, and those into escaped text, for checkpoints and pbtxt. It hands that
    # text to `eval`, swaps the signs of int32 and uint32, leaves quotes and backslashes unescaped, and lacks the narrow
    # integers and a way back for strings.
    module Packer
      # For `Array#pack`. TensorStream handles the other types rightly.
      DIRECTIVES = {int8: "c*", int16: "s*", uint16: "S*", int32: "l*", int: "l*", uint32: "L*"}.freeze

      def pack(value, data_type)
        directive = DIRECTIVES[data_type]
        directive ? [value].flatten.pack(directive) : super
      end

      def unpack(bytes, data_type)
        return BoundedYaml.load(bytes) if data_type == :string

        directive = DIRECTIVES[data_type]
        directive ? bytes.unpack(directive) : super
      end

      def pack_to_str(value, data_type)
        Protobuf::Escapes.escape(pack(value, data_type))
      end

      def unpack_from_str(content, data_type)
        unpack(Protobuf::Escapes.unescape(content), data_type)
      end
    end
  end
end
