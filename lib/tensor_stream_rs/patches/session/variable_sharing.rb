# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # In TensorStream a variable's value belongs to one graph. This lets variables of several graphs hold one value,
    # which outlives them all. Layers keep their weights this way.
    # @api private
    module VariableSharing
      # What `TensorStream::Variable` itself gains.
      module Storages
        # @param name [String] for error messages
        # @return [Native::Variable] a place for a value, which belongs to no graph
        def new_storage(name) = Native::Variable.new(name)
      end

      # Makes this variable read and write `storage`. Call it before any run uses the variable.
      def storage=(storage)
        Variables.of(graph).share(name, storage)
      end
    end
  end
end
