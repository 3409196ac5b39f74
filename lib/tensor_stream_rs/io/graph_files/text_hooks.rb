# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # `Graph.parse_from_string` builds into the default graph instead of its own, reads few types, and knows
    # TensorFlow's ops only where they happen to match TensorStream's.
    module PbtxtImport
      def build(buffer) = TextImport.new(graph).load(buffer)

      TensorStream::GraphBuilder.prepend(self)
    end

    # `Protobuf` hands a tensor's bytes to `eval`, so reading a file can run code from it.
    module PbtxtEval
      def evaluate_tensor_node(node)
        content = node["tensor_content"]
        return super unless content && !node["shape"].empty?
        return node["string_val"] if node["dtype"] == "DT_STRING"

        Attributes.decode(node["dtype"], node["shape"], TextFormat.unescape(content), [])
      end

      protected

      # The parser undoes every escape but the octal ones, so a backslash must reach it in octal.
      def evaluate_lines(lines = [])
        depth = 0
        lines.each do |line|
          TextFormat.check_depth(depth += 1) if line.end_with?("{")
          depth -= 1 if line == "}"
        end
        super(lines.map { |line| line.start_with?("tensor_content:") ? line.gsub("\\\\") { "\\134" } : line })
      end

      TensorStream::Protobuf.prepend(self)
    end

    # `Packer` hands its text to `eval`, swaps the signs of int32 and uint32, leaves quotes and backslashes
    # unescaped, and lacks the narrow integers and a way back for strings.
    module Packer
      DIRECTIVES = {int8: "c*", int16: "s*", uint16: "S*", int32: "l*", int: "l*", uint32: "L*"}.freeze

      def pack(value, data_type) = DIRECTIVES.key?(data_type) ? [value].flatten.pack(DIRECTIVES.fetch(data_type)) : super

      def unpack(bytes, data_type)
        return BoundedYaml.load(bytes) if data_type == :string

        DIRECTIVES.key?(data_type) ? bytes.unpack(DIRECTIVES.fetch(data_type)) : super
      end

      def pack_to_str(value, data_type) = TextFormat.escape(pack(value, data_type).b)

      def unpack_from_str(content, data_type) = unpack(TextFormat.unescape(content), data_type)

      TensorStream::Packer.singleton_class.prepend(self)
    end
  end
end
