# frozen_string_literal: true

require_relative "../graph_files/attributes"

module TensorStreamRs
  module Host
    # `Protobuf` hands a tensor's bytes to `eval`, so reading a file can run code from it.
    module PbtxtEval
      def evaluate_tensor_node(node)
        content = node["tensor_content"]
        return super unless content && !node["shape"].empty?
        return node["string_val"] if node["dtype"] == "DT_STRING"

        GraphFiles::Attributes.decode(node["dtype"], node["shape"], GraphFiles::TextFormat.unescape(content), [])
      end

      protected

      # The parser undoes every escape but the octal ones, so a backslash must reach it in octal.
      def evaluate_lines(lines = [])
        super(lines.map { |line| line.start_with?("tensor_content:") ? line.gsub("\\\\") { "\\134" } : line })
      end

      TensorStream::Protobuf.prepend(self)
    end
  end
end
