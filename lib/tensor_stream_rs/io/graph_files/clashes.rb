# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Name collisions between a file and the graph that it is loaded into. A node whose name is taken gets a suffix, so
    # looking that name up finds the other model. That is harmless only for the inner nodes that nobody named.
    module Clashes
      # Initializers, savers and unread values end in these ops, which are no outputs of a model.
      NOT_OUTPUTS = %w[assign const flow_group no_op restore_ts save_ts variable_v2].freeze

      class << self
        # Files of one architecture are alike whatever their weights, so even a copy of a model may not share its variables.
        # @return [String, nil] a variable of the file whose name the graph already has
        def variable(graph, records)
          names = records.filter_map { |record| record[:attrs][:var_name] if record[:op].to_s == "variable_v2" }
          names.find { |name| graph.variable_names[name] || graph.node_added?(name) }
        end

        # @return [String, nil] an input, output or named node of the file whose name the graph already has
        def node(graph, records)
          read = records.flat_map { |record| record[:inputs] }.to_set
          records.find { |record| graph.node_added?(record[:name]) && looked_up?(record, read) }&.fetch(:name)
        end

        # Whether the graph already has every node of the file, defined alike. With no variables, either copy gives the same answers.
        def copy?(graph, records)
          records.all? do |record|
            node = graph.get_node(record[:name])
            node.is_a?(TensorStream::Operation) && definition(node.to_h) == definition(record)
          end
        end

        # @return [Hash{String => String}] for each of `names` that is taken, one that neither the graph nor the file has
        def renames(graph, names)
          used = names.to_set
          names.select { |name| graph.node_added?(name) }.to_h do |name|
            suffix = 1
            suffix += 1 while graph.node_added?("#{name}_#{suffix}") || !used.add?("#{name}_#{suffix}")
            [name, "#{name}_#{suffix}"]
          end
        end

        def refuse(kind, name, remedy)
          raise TensorStream::ValueError, "the graph already has a #{kind} named #{name}, so this model would be confused with another. " \
            "Load it into a graph of its own: #{remedy}"
        end

        private

        def definition(record) = [record[:op].to_s, record[:inputs], record[:attrs].compact]

        # Whether a name is only an op's, perhaps in a scope and numbered.
        def automatic?(name, op) = name.b[%r{[^/]*\z}].to_s.downcase.delete("^a-z") == op.b.downcase.delete("^a-z")

        def looked_up?(record, read)
          op, name, attrs = record[:op].to_s, record[:name], record[:attrs]
          return false if attrs[:internal] || name == "ts_filename"
          return true if op == "placeholder" || (attrs[:name] && !automatic?(name, op))

          !read.include?(name) && !NOT_OUTPUTS.include?(op)
        end
      end
    end
  end
end
