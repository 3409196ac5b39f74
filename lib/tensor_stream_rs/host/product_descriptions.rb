# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Describing a product, as error messages do, spells out every path upstream of it and throws the text away.
    module ProductDescriptions
      def auto_math(tensor, name_only = false, max_depth = 0, cur_depth = 0) = super

      TensorStream::Operation.prepend(self)
    end
  end
end
