# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Something that a model needs and that we lack. Its message is a noun phrase.
    class Unsupported < StandardError; end

    # What a file holds, whatever its format. `functions` are {Body}s by the `op` that calls them.
    Definition = Struct.new(:body, :functions, :metadata, keyword_init: true)

    # A graph, a branch, a loop's body or a function. `weights` are {Tensor}s by name, or {Unsupported}s.
    # `declared` holds the {Port}s of inner values, and `defaults` a function's attributes.
    Body = Struct.new(:inputs, :outputs, :nodes, :weights, :declared, :defaults, keyword_init: true)

    # An input or output. `shape` is nil for any rank, and holds Integers, names and nils. `type` may be an {Unsupported}.
    Port = Struct.new(:name, :type, :shape, keyword_init: true)

    # `op` starts with its domain and a dot, unless that is ONNX's own. A nil among the inputs or outputs is one left out.
    Node = Struct.new(:name, :op, :opset, :inputs, :outputs, :attributes, keyword_init: true)

    class Node
      # Its inputs, and every name that its subgraphs read.
      def names_read
        inside = attributes.values.grep(Body).flat_map { |body| body.outputs.map(&:name) + body.nodes.flat_map(&:names_read) }
        inputs + inside
      end
    end

    # An attribute that takes the value of one of the enclosing function's.
    Reference = Struct.new(:name)
  end
end
