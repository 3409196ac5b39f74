# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Under :ruby numerics a checkpoint may give a variable another shape, which what is built afterwards must see.
    module RestoredShapes
      def restore(session, modelpath)
        result = super
        graph = @restore_op.graph
        graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).each do |variable|
          held = Variables.of(graph).tensor(variable.name)&.shape
          declared = variable.shape.shape
          next if held.nil? || declared.nil? || held == declared

          variable.shape = TensorStream::TensorShape.new(held)
          variable.rank = held.size
          Inference.declare(variable.op, held)
        end
        result
      end

      TensorStream::Train::Saver.prepend(self)
    end
  end
end
