# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream makes a dozen temporary objects for each node, and calls a setter for each field. This builds the
    # same node without them.
    module NewOperations
      def add_op(operation, *inputs)
        options = inputs.last.is_a?(Hash) ? inputs.pop : {}
        inputs.map! { |input| input.is_a?(TensorStream::Tensor) ? input.op : TensorStream.convert_to_tensor(input)&.op }

        node = TensorStream::Operation.new(self, inputs:, options:)
        node.complete(operation, options[:internal_name] || scoped_name(options[:name] || operation))
        node
      end

      private

      def scoped_name(name)
        scope = get_name_scope
        return name.to_s.dup if scope.nil? || scope.empty?

        name.empty? ? scope : scope << "/" << name.to_s
      end
    end
  end
end
