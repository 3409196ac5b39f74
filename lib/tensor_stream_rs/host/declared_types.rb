# frozen_string_literal: true

require_relative "../inference"

module TensorStreamRs
  module Host
    # Many ops declare their first input's type whatever they give, or ignore `dtype:`. Take types from {Inference}.
    module DeclaredTypes
      OWN_TYPE = %i[cast shape shape_n rank eye zeros ones random_uniform random_standard_normal truncated_normal].to_set.freeze

      attr_writer :loosely_typed

      # Whether programs may have relied on another type than the one now declared, here or upstream.
      def loosely_typed? = @loosely_typed || false

      def set_data_type(passed)
        return :int64 if operation == :where && inputs[1].nil? # The positions that are true.

        declared = super
        inferred = Inference.type(self)
        corrected = inferred && inferred != declared && !Inference::Types.same?(inferred, declared)
        @loosely_typed = corrected || (declared != :boolean && !OWN_TYPE.include?(operation) && inputs.any? { |input| Inference::Types.loose?(input) })
        corrected ? Inference::Types.canonical(inferred) : declared
      end

      TensorStream::Operation.prepend(self)

      # A stitch is built by hand, and takes the type of its first part alone.
      module Stitches
        def initialize(*_arguments)
          super
          @data_type = Inference.type(self) || @data_type
        end

        TensorStream::DynamicStitch.prepend(self)
      end
    end
  end
end
