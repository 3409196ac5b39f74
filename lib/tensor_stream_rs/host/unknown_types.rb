# frozen_string_literal: true

require_relative "../inference/types"

module TensorStreamRs
  module Host
    # A misspelt element type becomes float32, or is ignored.
    module UnknownTypes
      TYPE_OPTIONS = %i[data_type dtype out_type output_type index_dtype].freeze

      def initialize(graph, inputs: [], options: {})
        TYPE_OPTIONS.each { |key| Inference::Types.check(options[key]) }
        super
      end

      TensorStream::Operation.prepend(self)

      # The builders that use a type before they make a node, or that make none.
      module Builders
        %i[
          constant convert_to_tensor variable get_variable range
          zeros_initializer ones_initializer constant_initializer glorot_uniform_initializer random_uniform_initializer
        ].each do |name|
          define_method(name) do |*arguments, **options|
            Inference::Types.check(options[:dtype])
            super(*arguments, **options)
          end
        end

        def placeholder(dtype, **options)
          Inference::Types.check(dtype)
          super
        end

        TensorStream.singleton_class.prepend(self)
      end
    end
  end
end
