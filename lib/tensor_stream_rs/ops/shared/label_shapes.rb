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
        return dims.all? && wanted.all? if Dims.agree?(dims, wanted)

        raise TensorStream::ValueError, "the logits need labels of shape #{wanted}, not #{dims}"
      end

      # The labels, behind a run-time assertion that their shape equals the tensor `wanted`.
      def self.checked(labels, wanted)
        given = TF._op(:shape, labels)
        # `assert_equal` would broadcast shapes of different ranks. With both shapes on each side, the lengths match.
        left = rank_and_shapes(given, wanted)
        right = rank_and_shapes(wanted, given)
        assertion = TF.assert_equal(left, right, message: "the labels' shape does not suit the logits")
        TF.control_dependencies([assertion]) { TF.identity(labels) }
      end

      def self.rank_and_shapes(first, second)
        first_rank = TF._op(:shape, first)
        TF.concat([first_rank, first, second], 0)
      end
      private_class_method :rank_and_shapes
    end
  end
end
