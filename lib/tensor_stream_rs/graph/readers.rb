# frozen_string_literal: true

module TensorStreamRs
  # An index of each node's consumers. It is updated lazily, so building a graph pays nothing for it.
  # @api private
  class Readers
    # The nodes that `node` reads: its inputs, and tensors in its options or inside its constant value.
    def self.sources(node)
      options = node.options&.values&.reject { |value| only_numbers?(value) }
      [node.inputs, options].flatten.grep(TensorStream::Tensor).map(&:op).uniq
    end

    # Converting a table is far quicker than searching it, and fails if it holds a node.
    def self.only_numbers?(value)
      value.is_a?(Array) && (value.size > 64 || value.first.is_a?(Array)) && !Native.tensor_from_value(value, :boolean).nil?
    rescue TensorStream::TensorStreamError
      false
    end
    private_class_method :only_numbers?

    def initialize(graph)
      @graph = graph
      @readers = {}.compare_by_identity
      @positions = {}.compare_by_identity
      @initial_values = {}
      @indexed = 0
    end

    # The nodes that read `node` directly, oldest first.
    def of(node)
      catch_up
      @readers.fetch(node, [])
    end

    # The nodes that depend on any of `nodes`, oldest first.
    def downstream_of(nodes)
      found = Set.new.compare_by_identity
      pending = nodes.dup
      pending.concat(of(pending.pop).select { |reader| found.add?(reader) }) until pending.empty?
      found.sort_by { |node| @positions.fetch(node) }
    end

    # What `variables_initializer` assigns to the named variable, if it has been built.
    def initial_value(variable_name)
      catch_up
      @initial_values[variable_name]
    end

    def inspect = "#<#{self.class}>"

    private

    def catch_up
      names = @graph.node_keys
      while @indexed < names.size
        node = @graph.get_node(names[@indexed])
        @positions[node] = @indexed
        Readers.sources(node).each { |source| (@readers[source] ||= []) << node }
        note_initializer(node) if node.operation == :assign
        @indexed += 1
      end
    end

    # An initializer is told from other assignments by being assigned a second time.
    def note_initializer(node)
      inner = node.inputs.first
      name = node.options[:var_name]
      @initial_values[name] ||= inner.inputs.first if inner&.operation == :assign && inner.options[:var_name] == name
    end
  end
end
