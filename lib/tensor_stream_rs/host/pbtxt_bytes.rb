# frozen_string_literal: true

module TensorStreamRs
  module Host
    # The pbtxt writer leaves a backslash among a tensor's bytes unescaped, which changes the bytes after it.
    module PbtxtBytes
      def self.escape(bytes) = bytes.gsub(/[^ -~]|["\\]/n) { |byte| format("\\%03o", byte.ord) }

      private

      def pack_arr_float(values) = PbtxtBytes.escape(values.flatten.pack("e*"))

      def pack_arr_int(values) = PbtxtBytes.escape(values.flatten.pack("l<*"))

      TensorStream::Pbtext.prepend(self)
    end
  end
end
