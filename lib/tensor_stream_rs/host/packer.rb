# frozen_string_literal: true

require_relative "../graph_files/text_format"

module TensorStreamRs
  module Host
    # `Packer` hands its text to `eval`, swaps the signs of int32 and uint32, leaves quotes and backslashes
    # unescaped, and lacks the narrow integers and a way back for strings.
    module Packer
      DIRECTIVES = {int8: "c*", int16: "s*", uint16: "S*", int32: "l*", int: "l*", uint32: "L*"}.freeze

      def pack(value, data_type) = DIRECTIVES.key?(data_type) ? [value].flatten.pack(DIRECTIVES.fetch(data_type)) : super

      def unpack(bytes, data_type)
        return YAML.safe_load(bytes, aliases: true) if data_type == :string

        DIRECTIVES.key?(data_type) ? bytes.unpack(DIRECTIVES.fetch(data_type)) : super
      end

      def pack_to_str(value, data_type) = PbtxtBytes.escape(pack(value, data_type).b)

      def unpack_from_str(content, data_type) = unpack(GraphFiles::TextFormat.unescape(content), data_type)

      TensorStream::Packer.singleton_class.prepend(self)
    end
  end
end
