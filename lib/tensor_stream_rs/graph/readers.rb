# frozen_string_literal: true

module TensorStreamRs
  # An index from each node of a graph to the nodes that read it (its consumers). It is brought up to date only when
  # it is asked something, so building a graph pays nothing for it.
  # @api private
  class Readers
    # A flat Array up to this long is simply searched for tensors.
    SHORT_ARRAY = 64

    # The nodes that `node` reads: its inputs, and tensors in its options or inside its constant value.
    def self.sources(node)
      options = node.options&.values&.reject { |value| table_of_numbers?(value) }
      [node.inputs, options].flatten.grep(TensorStream::Tensor).map(&:op).uniq
    end

    # Converting a large Array natively is far quicker than searching it, and fails if it holds a node.
    def self.table_of_numbers?(value)
      return false unless value.is_a?(Array)
      return false unless value.size > SHORT_ARRAY || value.first.is_a?(Array)

      Native.tensor_from_value(value, :boolean)
      true
    rescue TensorStream::TensorStreamError
      false
    end
    private_class_method :table_of_numbers?

    def initialize(graph)
      @graph = graph
      @readers = {}.compare_by_identity
      @positions = {}.compare_by_identity
      @initial_values = {}
      @indexed_count = 0
    end

    # The nodes that read `node` directly, oldest first.
    def of(node)
      index_new_nodes
      @readers.fetch(node, [])
    end

    # The nodes that depend on any of `nodes`, oldest first.
    def downstream_of(nodes)
      found = Set.new.compare_by_identity
      pending = nodes.dup
      while (node = pending.pop)
        of(node).each { |reader| pending << reader if found.add?(reader) }
      end
      found.sort_by { |reader| @positions.fetch(reader) }
    end

    # What `variables_initializer` assigns to the named variable, if it has been built.
    def initial_value(variable_name)
      index_new_nodes
      @initial_values[variable_name]
    end

    def inspect = "#<#{self.class}>"

    private

    def index_new_nodes
      names = @graph.node_keys
      while @indexed_count < names.size
        node = @graph.get_node(names[@indexed_count])
        @positions[node] = @indexed_count
        Readers.sources(node).each { |source| (@readers[source] ||= []) << node }
        note_initializer(node) if node.operation == :assign
        @indexed_count += 1
      end
    end

    # `variables_initializer` builds `assign(v, assign(v, value))`, which tells it from any other assignment.
    def note_initializer(node)
      inner = node.inputs.first
      name = node.options[:var_name]
      return unless inner&.operation == :assign && inner.options[:var_name] == name

      @initial_values[name] ||= inner.inputs.first
    end
  end
end
