# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `YamlLoader` fails on Ruby 3.1, loses variables' shapes and initial values, and wires a graph to the wrong
    # nodes when some of its names are taken.
    module YamlReading
      def load_from_string(buffer) = GraphFiles::YamlImport.new(@graph).load(buffer)
    end

    # Writing a graph as YAML raises on a nil input, a nested group and most kinds of option, and names a grouped
    # variable in a way that cannot be read back.
    module YamlWriting
      def to_h = GraphFiles::Records.write(NativeConstant.spelled_out(self) || self)
    end

    # The freezer keeps gradients and optimizers, whose slots triple a file. It also searches the graph again for every
    # assignment, which is quadratic, and overwrites its file in place.
    module Freezer
      def convert(session, checkpoint_folder, output_file)
        GraphFiles::Freezing.convert(session, checkpoint_folder, output_file)
      end
    end

    # TensorStream's pbtxt leaves strings unquoted, repeats attributes, invents types and fields, and cuts doubles to
    # floats, so nothing can read it.
    module PbtxtWriting
      def get_string(tensor_or_graph, _session = nil, graph_keys = nil)
        graph = tensor_or_graph.is_a?(TensorStream::Tensor) ? tensor_or_graph.graph : tensor_or_graph
        keys = graph_keys ? graph.node_keys & graph_keys.to_a : graph.node_keys
        nodes = keys.map { |key| block_given? ? yield(graph, key) : graph.get_tensor_by_name(key) }
        GraphDef::TextWriter.graph(nodes)
      end
    end

    # `Graph.parse_from_string` builds into the default graph instead of its own, reads few types, and knows
    # TensorFlow's ops only where they happen to match TensorStream's.
    module PbtxtImport
      def build(buffer) = GraphDef::TextImport.new(graph).load(buffer)
    end

    # `Protobuf` hands a tensor's bytes to `eval`, so reading a file can run code from it.
    module PbtxtEval
      def evaluate_tensor_node(node)
        content = node["tensor_content"]
        return super unless content && !node["shape"].empty?
        return node["string_val"] if node["dtype"] == "DT_STRING"

        GraphDef::Tensors.from_bytes(node["dtype"], node["shape"], Protobuf::Escapes.unescape(content)).to_a
      end

      protected

      # The parser undoes every escape but the octal ones, so a backslash must reach it in octal.
      def evaluate_lines(lines = [])
        depth = 0
        lines.each do |line|
          Protobuf::TextReader.check_depth(depth += 1) if line.end_with?("{")
          depth -= 1 if line == "}"
        end
        super(lines.map { |line| line.start_with?("tensor_content:") ? line.gsub("\\\\") { "\\134" } : line })
      end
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

      def pack_to_str(value, data_type) = Protobuf::Escapes.escape(pack(value, data_type))

      def unpack_from_str(content, data_type) = unpack(Protobuf::Escapes.unescape(content), data_type)
    end
  end
end
