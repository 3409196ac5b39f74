# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Nodes and graphs change after a run without a word to the evaluator. Outdate what was exported when they do.
    module Mutations
      attr_writer :exported

      %i[inputs= breakpoint= device= operation= shape= data_type= set_input set_option].each do |mutator|
        # Not `define_method` with a splat, which would slow the building of every node.
        arguments = mutator.end_with?("=") ? "value" : "key, value"
        module_eval <<~RUBY, __FILE__, __LINE__ + 1
          def #{mutator}(#{arguments})
            super.tap { Bridge.outdate_all if @exported }
          end
        RUBY
      end

      TensorStream::Operation.prepend(self)

      # A graph holds its bridges, so that they go when it does.
      module Graphs
        def bridges = @bridges ||= {}.compare_by_identity

        def random_seed=(seed)
          bridges.clear unless seed == random_seed
          super
        end

        def reset
          bridges.clear
          super
          Native.release_idle_memory
        end

        TensorStream::Graph.prepend(self)
      end
    end
  end
end
