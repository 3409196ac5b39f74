# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # TensorFlow's frozen graphs. Their ops' names start with "tensorflow.".
    module TensorFlow
      # Turns a GraphDef into a {Definition}. Its inputs are its placeholders, and its outputs what nothing reads.
      class Reader
        # One output of a node.
        Output = Struct.new(:node_name, :position)

        NEVER_OUTPUTS = %w[Assert Const NoOp Placeholder].freeze
        # Attributes that repeat the inputs' types or number, or only choose an algorithm. Cast's `Truncate` is none
        # of those, as it changes results.
        REDUNDANT_ATTRIBUTE = /\A(N|Index|SrcT|T(?!runcate)\w*|use_cudnn_on_gpu|grad_[abxy])\z/

        # @param graph [Hash] the decoded GraphDef
        def initialize(graph)
          @empty_shape_unknown = GraphDef.empty_shape_unknown?(graph)
          nodes = GraphDef::NodeDef.all(graph)
          @nodes = nodes.to_h { |node| [node.name, node] }
          raise FormatError, "two of its nodes have one name" if @nodes.size < nodes.size
        end

        def read
          results = unread_nodes
          needed = Traversal.postorder(results) { |node| sources(node).map { |source| named(source.node_name) } }.keys
          counts = output_counts(needed)
          # Only a placeholder that some node reads has a count.
          placeholders = @nodes.values.select { |node| node.op == "Placeholder" && counts.key?(node.name) }
          constants, ops = needed.reject { |node| node.op == "Placeholder" }.partition { |node| node.op == "Const" }

          body = Body.new(
            inputs: placeholders.map { |node| input(node) } + ops.filter_map { |node| input_with_default(node) },
            outputs: results.map { |node| Port.new(name: node.name) },
            weights: constants.to_h { |node| [node.name, weight(node)] },
            nodes: ops.map { |node| op_node(node, counts.fetch(node.name, 1)) },
            ranks: {},
            defaults: {}
          )
          Definition.new(body:, functions: {}, metadata: {})
        end

        private

        def unread_nodes
          inputs = @nodes.values.flat_map { |node| node.data_inputs + node.control_inputs }
          consumed = inputs.to_set { |input| input.sub(/:\d+\z/, "") }
          unread = @nodes.values.reject { |node| consumed.include?(node.name) || NEVER_OUTPUTS.include?(node.op) }
          raise FormatError, "it is neither an ONNX model nor a graph with an output" if unread.empty?

          unread
        end

        def named(name)
          @nodes.fetch(name) { raise FormatError, "nothing computes #{name.inspect}" }
        end

        # The outputs that a node reads. A frozen graph has no state for a control input to order.
        def sources(node)
          node.data_inputs.map do |input|
            match = /\A(.*):(\d{1,4})\z/m.match(input)
            match ? Output.new(match[1].to_s, match[2].to_i) : Output.new(input, 0)
          end
        end

        # A file does not say how many outputs a node has, so this counts up to the last one that is read.
        def output_counts(readers)
          readers.flat_map { |node| sources(node) }.each_with_object({}) do |source, counts|
            counts[source.node_name] = [counts.fetch(source.node_name, 0), source.position + 1].max
          end
        end

        def value_name(node_name, position)
          position.zero? ? node_name : "#{node_name}:#{position}"
        end

        def op_node(node, output_count)
          Node.new(
            name: node.name,
            op: "tensorflow.#{node.op}",
            opset: 1,
            inputs: sources(node).map { |source| value_name(source.node_name, source.position) },
            outputs: Array.new(output_count) { |position| value_name(node.name, position) },
            attributes: attributes(node).reject { |key, value| ignorable?(key, value) }
          )
        end

        # An underscore marks a hint for TensorFlow itself. A type that we lack is kept, so that it is reported.
        def ignorable?(key, value)
          key.start_with?("_") || (key.match?(REDUNDANT_ATTRIBUTE) && !value.is_a?(Unsupported))
        end

        def input(node)
          type, shape = attributes(node).values_at("dtype", "shape")
          unless type in Symbol | Unsupported
            raise FormatError, "the placeholder #{node.name.inspect} has no dtype, so TensorFlow did not write it"
          end

          shape = nil if shape == [] && @empty_shape_unknown
          Port.new(name: node.name, type:, shape: shape.is_a?(Array) ? shape : nil)
        end

        def input_with_default(node)
          return unless node.op == "PlaceholderWithDefault"

          type, shape = attributes(node).values_at("dtype", "shape")
          type ||= constant_type(sources(node).first)
          Port.new(name: node.name, type:, shape: shape.is_a?(Array) ? shape : nil, computed_default: true) if type
        end

        def constant_type(source)
          value = attributes(named(source.node_name))["value"] if source
          value.dtype if value.is_a?(Tensor)
        end

        def weight(node)
          value = attributes(node)["value"]
          raise FormatError, "the constant #{node.name.inspect} has no value" unless value in Tensor | Unsupported

          value
        end

        def attributes(node)
          node.attributes.transform_values do |value|
            value.is_a?(GraphDef::Unknown) ? Unsupported.new(value.description) : value
          end
        end
      end
    end
  end
end
