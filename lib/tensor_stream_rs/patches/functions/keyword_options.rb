# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `cons` and `i_cons` pass a Hash where keywords are expected, which Ruby 3 refuses.
    module KeywordOptions
      # `TensorStream.constant` without its {Bindings} wrapper, which each literal in a graph would otherwise pay for.
      def self.plain_constant
        @plain_constant ||= TensorStream.method(:constant).super_method
      end

      def cons(value, options = {})
        TensorStream.constant(value, **options)
      end

      def i_cons(value, options = {})
        KeywordOptions.plain_constant.call(value, **options, internal: true)
      end
    end
  end
end
