# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Repairs to the functions of `TensorStream.nn`.
    module NetworkFunctions
      # A maximum that is marked, as its slope at 0 follows the numerics.
      def relu(features, name: nil)
        TensorStream.check_allowed_types(features, TensorStream::Ops::NUMERIC_TYPES)
        _op(:max, *TensorStream.apply_data_type_coercion(features, 0), relu: true, name: "relu_#{name}")
      end

      TensorStream::NN.singleton_class.prepend(self)
    end
  end
end
