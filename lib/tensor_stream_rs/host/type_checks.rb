# frozen_string_literal: true

module TensorStreamRs
  module Host
    # The type checks raise a bare RuntimeError, and would refuse programs that relied on a type now corrected.
    module TypeChecks
      def check_allowed_types(input, types)
        return input if !input.is_a?(TensorStream::Tensor) || input.data_type.nil? || Inference::Types.loose?(input)
        return if types.include?(input.data_type.to_sym)

        raise TensorStream::ValueError, "#{input.user_line}: Parameter data type #{input.data_type} passed not in #{types.join(",")}"
      end

      def check_data_types(*operands)
        loose, strict = operands.partition { |operand| Inference::Types.loose?(operand) }
        super(*strict) || super(*loose.first(1))
      end

      TensorStream::Utils.prepend(self)
    end
  end
end
