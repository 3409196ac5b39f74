# frozen_string_literal: true

module TensorStreamRs
  # Fixes to TensorStream that belong to no one op family. Nothing else in the gem names them.
  # @api private
  module Patches
    # `cons` and `i_cons` pass a Hash where keywords are expected, which Ruby 3 refuses.
    module KeywordOptions
      # Taken before its arguments are bound, as each literal in a graph comes this way.
      CONSTANT = TensorStream.method(:constant)

      def cons(value, options = {})
        TensorStream.constant(value, **options)
      end

      def i_cons(value, options = {})
        CONSTANT.call(value, **options, internal: true)
      end

      TensorStream::OpHelper.prepend(self)
    end
  end
end
