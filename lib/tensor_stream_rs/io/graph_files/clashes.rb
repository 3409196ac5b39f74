# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Name collisions between a file and the graph that it is loaded into.
    #
    # A node whose name is taken gets a suffix, so looking that name up finds the other model. That is harmless only
    # for the inner nodes that nobody named, and any other collision is refused.
    class Clashes
      # Initializers, savers and unread values end in these ops, which are not outputs of a model.
      NOT_OUTPUTS = %w[assign const flow_group no_op restore_ts save_ts variable_v2].freeze

      # @param records [Array<Hash>] the file's nodes, as {Records} describes them
      # @param remedy [String] code that would load the file into a graph of its own
      def initialize(graph, records, remedy:)
        @graph = graph
        @records = records
        @remedy = remedy
      end

      # Files of one architecture are alike whatever their weights, so even a copy of a model may not share variables.
      def check_variables
        names = @records.filter_map { |record| record[:attrs][:var_name] if record[:op].to_s == "variable_v2" }
        taken = names.find { |name| @graph.variable_names[name] || @graph.node_added?(name) }
        refuse("variable", taken) if taken
      end

      # Refuses an input, an output or a named node whose name the graph already has.
      def check_nodes
        names_read = @records.flat_map { |record| record[:inputs] }.to_set
        clash = @records.find { |record| @graph.node_added?(record[:name]) && looked_up?(record, names_read) }
        refuse("node", clash[:name]) if clash
      end

      # Whether the graph already has every node of the file, defined alike. Without variables, either copy then gives
      # the same answers.
      def copy?
        @records.all? do |record|
          node = @graph.get_node(record[:name])
          node.is_a?(TensorStream::Operation) && definition(node.to_h) == definition(record)
        end
      end

      # @return [Hash{String => String}] for each name that is taken, one that neither the graph nor the file has
      def renames
        names = @records.map { |record| record[:name] }
        used = names.to_set
        taken = names.select { |name| @graph.node_added?(name) }
        taken.to_h { |name| [name, claim_variant(name, used)] }
      end

      private

      def claim_variant(name, used)
        suffix = 1
        suffix += 1 while @graph.node_added?("#{name}_#{suffix}") || used.include?("#{name}_#{suffix}")
        variant = "#{name}_#{suffix}"
        used << variant
        variant
      end

      def definition(record) = [record[:op].to_s, record[:inputs], record[:attrs].compact]

      # Whether a program may look the node up by its name.
      def looked_up?(record, names_read)
        op = record[:op].to_s
        name = record[:name]
        return false if record[:attrs][:internal] || name == "ts_filename"
        return true if op == "placeholder"
        return true if record[:attrs][:name] && !automatic_name?(name, op)

        !names_read.include?(name) && !NOT_OUTPUTS.include?(op)
      end

      # Whether a name is only its op's, perhaps in a scope and numbered.
      def automatic_name?(name, op)
        unscoped = name.b.rpartition("/").last
        letters(unscoped) == letters(op)
      end

      def letters(text) = text.b.downcase.delete("^a-z")

      def refuse(kind, name)
        raise TensorStream::ValueError,
          "the graph already has a #{kind} named #{name}, so this model would be confused with another. " \
          "Load it into a graph of its own: #{@remedy}"
      end
    end
  end
end
