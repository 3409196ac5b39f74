# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's pbtxt leaves strings unquoted, repeats attributes, invents types and fields, and cuts doubles to
    # floats, so nothing can read it.
    module PbtxtWriting
      # @param graph_keys [Enumerable<String>, nil] the names of the nodes to write; by default all
      # @yieldreturn [TensorStream::Operation] the node to write in place of the one of that name
      def get_string(tensor_or_graph, _session = nil, graph_keys = nil)
        graph = tensor_or_graph.is_a?(TensorStream::Tensor) ? tensor_or_graph.graph : tensor_or_graph
        names = graph.node_keys
        names &= graph_keys.to_a if graph_keys
        nodes = names.map { |name| block_given? ? yield(graph, name) : graph.get_tensor_by_name(name) }
        GraphDef::TextWriter.graph(nodes)
      end
    end

    # `Graph.parse_from_string` builds into the default graph instead of its own, reads few types, and knows
    # TensorFlow's ops only where they happen to match TensorStream's.
    module PbtxtImport
      def build(buffer)
        GraphDef::TextImport.new(graph).load(buffer)
      end
    end

    # TensorStream's own pbtxt parser, `Protobuf`, hands a tensor's bytes to `eval`, so reading a file can run code
    # from it. It also recurses without limit.
    module PbtxtEval
      def evaluate_tensor_node(node)
        content = node["tensor_content"]
        return super unless content && !node["shape"].empty?
        return node["string_val"] if node["dtype"] == "DT_STRING"

        bytes = Protobuf::Escapes.unescape(content)
        GraphDef::Tensors.from_bytes(node["dtype"], node["shape"], bytes).to_a
      end

      def self.check_nesting(lines)
        depth = 0
        lines.each do |line|
          if line.end_with?("{")
            depth += 1
            Protobuf::TextReader.check_depth(depth)
          elsif line == "}"
            depth -= 1
          end
        end
      end

      # The parser undoes every escape but the octal ones. An escaped backslash would then be unescaped twice, so it is
      # rewritten in octal.
      def self.protect_backslashes(line)
        return line unless line.start_with?("tensor_content:")

        line.gsub("\\\\") { "\\134" }
      end

      protected

      def evaluate_lines(lines = [])
        PbtxtEval.check_nesting(lines)
        super(lines.map { |line| PbtxtEval.protect_backslashes(line) })
      end
    end
  end
end
