# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # The graph file of a safetensors checkpoint. A large constant that only gives a variable a value would take ten
    # times longer to write than the checkpoint that supersedes it, so a placeholder of its name stands in for it.
    module LeanGraph
      LARGEST_KEPT = 4096
      PASSING_ON = %i[cast fill identity reshape].freeze

      def self.records(nodes)
        unread = Set.new.compare_by_identity.merge(nodes.select { |node| large_constant?(node) })
        unread.subtract(computed_with(nodes)) if unread.any?
        nodes.lazy.map { |node| unread.include?(node) ? stand_in(node) : GraphFiles::Records.write(node) }
      end

      # The nodes whose values go anywhere but into a variable. Readers come after their inputs.
      def self.computed_with(nodes)
        nodes.reverse.each_with_object(Set.new.compare_by_identity) do |node, read|
          next if node.operation == :assign || (PASSING_ON.include?(node.operation) && !read.include?(node))

          read.merge([node.inputs, node.options.except(:value).values].flatten.grep(TensorStream::Tensor).map(&:op))
        end
      end

      def self.large_constant?(node) = node.operation == :const && node.shape.known? && node.shape.shape.reduce(1, :*) > LARGEST_KEPT

      def self.stand_in(node)
        attrs = {data_type: node.data_type, shape: node.shape.shape.dup}
        {op: "placeholder", name: node.name, data_type: node.data_type, inputs: [], attrs:}
      end
      private_class_method :computed_with, :large_constant?, :stand_in
    end
  end
end
