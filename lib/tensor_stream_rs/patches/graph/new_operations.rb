# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream makes a dozen temporary objects for each node, and calls a setter for each field. This builds the
    # same node without them.
    module NewOperations
      def add_op(operation, *arguments) = new_op(operation, arguments)

      def add_op!(operation, *arguments)
        node = new_op(operation, arguments)
        add_node(node)
        node
      end

      private

      # @param inputs [Array] which may end with the options. It becomes the node's own.
      def new_op(operation, inputs)
        options = inputs.last.is_a?(Hash) ? inputs.pop : {}
        inputs.map! { |input| input.is_a?(TensorStream::Tensor) ? input.op : TensorStream.convert_to_tensor(input)&.op }

        node = TensorStream::Operation.new(self, inputs:, options:)
        node.complete(operation, options[:internal_name] || scoped_name(options[:name] || operation))
        node
      end

      # It is frozen, or each Hash of nodes would intern a copy.
      def scoped_name(name)
        Naming.in_scope(get_name_scope, name).freeze
      end
    end
  end
end
