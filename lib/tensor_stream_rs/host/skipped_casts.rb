# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `cast` does nothing when its input declares the wanted type, though it may hold another.
    module SkippedCasts
      def cast(input, dtype, name: nil)
        Inference::Types.loose?(input) ? _op(:cast, input, data_type: dtype, name: name) : super
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
