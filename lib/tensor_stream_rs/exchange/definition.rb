# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Something that a model needs and that we lack. Its message is a noun phrase, such as "the type complex64".
    class Unsupported < StandardError; end

    # What a rule must know while importing, and only a run can tell: a rank, a length or a setting. See {Trace}.
    class Undetermined < Unsupported; end

    # What a model file holds, whatever its format.
    # - `body`: the main graph
    # - `functions`: a {Body} for each op that the file itself defines, by the op's name
    # - `metadata`: Strings by name
    Definition = Struct.new(:body, :functions, :metadata, keyword_init: true)

    # A graph, a branch, a loop's body or a function.
    # - `inputs`, `outputs`: {Port}s
    # - `weights`: a {Tensor}, an {Onnx::PackedTensor} or an {Unsupported} for each name
    # - `ranks`: those that are declared for inner values and outputs, by name
    # - `defaults`: the values of a function's attributes, where a call gives none
    Body = Struct.new(:inputs, :outputs, :nodes, :weights, :ranks, :defaults, keyword_init: true)

    # An input or an output.
    # - `type`: a Symbol, an {Unsupported}, or nil if it is not declared
    # - `shape`: an Integer, a symbolic name or nil for each axis; nil for any rank
    # - `narrow_type`: the {Onnx::NarrowType} that `type` holds, if any
    # - `computed_default`: true for an input that a node computes, unless it is given
    # - `container`: `:hash`, `:array` or `:array_of_hashes` if it is not a tensor. `type` is then that of the values.
    # - `key_type`: that of a Hash's keys
    Port = Struct.new(:name, :type, :shape, :narrow_type, :computed_default, :container, :key_type, keyword_init: true)

    # One use of an op.
    # - `op`: starts with its domain and a dot, unless that is ONNX's own
    # - `inputs`, `outputs`: names of values, with nil for an optional one that is left out
    Node = Struct.new(:name, :op, :opset, :inputs, :outputs, :attributes, keyword_init: true)

    # An attribute that takes the value of one of the enclosing function's.
    Reference = Struct.new(:name)

    class Definition
      # Whether it has an op of scikit-learn's, LightGBM's or XGBoost's converters.
      def classic? = body.nodes.any? { |node| node.op.start_with?("ai.onnx.ml.") }
    end

    class Body
      # @return [Hash{String => Node}] the node that computes each value
      def producers
        nodes.each_with_object({}) do |node, by_name|
          node.outputs.each { |name| by_name[name] = node if name }
        end
      end

      # Each node after those that it reads. Not every tool leaves them so.
      def sorted_nodes
        return nodes if sorted?

        by_name = producers
        Traversal.postorder(nodes.reverse) { |node| node.names_read.filter_map { |name| by_name[name] } }.keys
      end

      # The names that it takes from an enclosing graph. That may use this one's own names for other values.
      def outer_names
        own = inputs.map(&:name) + weights.keys + nodes.flat_map(&:outputs)
        outputs.map(&:name) + nodes.flat_map(&:names_read) - own
      end

      # @return [Array<Port>] the inputs that have no default. An input's default may be a weight of its name.
      def required_inputs
        inputs.reject { |port| port.computed_default || weights.key?(port.name) }
      end

      private

      def sorted?
        read = Set.new
        nodes.all? do |node|
          node.names_read.each { |name| read << name if name }
          node.outputs.none? { |name| read.include?(name) }
        end
      end
    end

    class Node
      # Such nodes are often more than half of a model, so the import takes them without running a rule.
      # @return [Tensor, nil] the tensor of a plain Constant node
      def literal
        return unless op == "Constant" && inputs.empty? && outputs.size == 1 && attributes.size == 1

        value = attributes["value"]
        value if value.is_a?(Tensor)
      end

      # Yields the name and the position of each output that is not left out.
      def each_output
        outputs.each_index do |position|
          name = outputs[position]
          yield name, position if name
        end
      end

      # @return [Array<Body>] its branches, or its loop's body
      def subgraphs = attributes.values.grep(Body)

      # Its inputs, and every name that its subgraphs take from outside.
      def names_read
        return inputs if attributes.none? { |_name, value| value.is_a?(Body) }

        inputs + subgraphs.flat_map(&:outer_names)
      end
    end
  end
end
