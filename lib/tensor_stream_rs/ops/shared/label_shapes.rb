# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Checks that a loss's labels suit its logits. Labels that only broadcast would give a plausible but wrong loss.
    # @api private
    module LabelShapes
      # Whether the labels are known to have the shape `wanted`. Raises if they are known not to.
      def self.settled?(labels, wanted)
        dims = labels.shape.shape
        return false unless dims && wanted
        return dims.all? && wanted.all? if Inference::Dims.agree?(dims, wanted)

        raise TensorStream::ValueError, "the logits need labels of shape #{wanted}, not #{dims}"
      end

      # The labels, behind an assertion on their shape.
      def self.checked(labels, wanted)
        given = TF._op(:shape, labels)
        # Each side lists both shapes, so that the two have one length whatever the ranks.
        sides = [[given, wanted], [wanted, given]].map do |first, second|
          TF.concat([TF._op(:shape, first), first, second], 0)
        end
        assertion = TF.assert_equal(*sides, message: "the labels' shape does not suit the logits")
        TF.control_dependencies([assertion]) { TF.identity(labels) }
      end
    end
  end
end
