# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The private methods with which a {Layer} checks its settings and its inputs.
    # @api private
    module Checks
      # @type instance: Layer

      private

      # The input as a float tensor. Integers, such as pixels or counts, become float32.
      # @param rank [Integer, nil] the rank that it must have, if its rank is known
      def floats(input, rank: nil)
        tensor = TF.convert_to_tensor(input)
        refuse("takes a tensor, not #{input.inspect[0, 60]}") unless tensor

        given_rank = tensor.shape.ndims
        if rank && given_rank && given_rank != rank
          refuse("takes an input of rank #{rank}, with the batch, not of shape #{tensor.shape.shape}")
        end
        refuse("takes numbers, not strings") if tensor.dtype == :string

        tensor.dtype.start_with?("float") ? tensor : TF.cast(tensor, :float32)
      end

      # The length of the last axis, which must be known.
      def features(input)
        length = input.shape[-1].value
        return length if length

        refuse("needs to know the length of its input's last axis, but its shape is #{input.shape.shape.inspect}")
      end

      # `value`, which must be a positive Integer.
      def count(value, role)
        return value if value.is_a?(Integer) && value.positive?

        refuse("needs a positive Integer for #{role}, not #{value.inspect}")
      end

      # Raises an error that names the layer and its path, such as "Dense at encoder/0 takes numbers, not strings".
      def refuse(problem)
        kind = self.class.name&.delete_prefix("#{Layers}::") || "the layer"
        path = Calling.current&.path(self).to_s
        subject = path.empty? ? kind : "#{kind} at #{path}"
        raise TensorStream::ValueError, "#{subject} #{problem}"
      end
    end
  end
end
