# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream lets a program change a node after it has run, and tells nobody. Here every setter raises the graph's
    # revision if the node was exported, so that the next run exports and plans it afresh.
    module OperationChanges
      # @return [Native::Variable, nil] where the engine reads this node's value, if it is an {AdjustableConstant}
      attr_accessor :adjustable_value

      # Whether the engine or a checkpoint has a copy of this node.
      attr_writer :exported

      # The shape that {StaticShapes} has just inferred, for {#shape=}.
      attr_writer :inferred_shape

      # TensorStream wraps the inferred lengths in a plain TensorShape. Keep the inferred object, which may be of a
      # subclass that says more.
      def shape=(shape)
        inferred = @inferred_shape
        @inferred_shape = nil
        shape = inferred if inferred && inferred.shape.equal?(shape&.shape)
        super
        note_change
      end

      def set_input(index, value)
        super
        Inference.refresh(self)
        note_change
        data_type
      end

      def set_option(key, value)
        result = super
        note_change
        result
      end

      %i[name= inputs= breakpoint= device= operation= data_type=].each do |setter|
        # Not `define_method`, which would slow the building of every node.
        module_eval <<~RUBY, __FILE__, __LINE__ + 1
          def #{setter}(value)
            result = super
            note_change
            result
          end
        RUBY
      end

      private

      def note_change
        graph.revise if @exported
      end
    end
  end
end
