# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # Proves that a node in a loop, or in that loop's gradient, has the same shape on every iteration, so that its
      # values can be stacked. It says no when it cannot tell.
      # @api private
      class InvariantShapes
        # @param forward [Sections]
        # @param backward_frame [String] the name of the backward loop
        def initialize(forward, backward_frame)
          @forward = forward
          @frames = [forward.frame, backward_frame]
          @origins = Gradients::ShapeOrigins.new
        end

        def invariant?(node)
          @origins.of(node).all? { |origin| invariant_origin?(origin) }
        end

        private

        def invariant_origin?(origin)
          return true if origin.shape.known?
          return true unless @frames.include?(origin.options[:frame])

          case origin.operation
          when :loop_variable then invariant_variable?(origin)
          when :index, :gather then origin.inputs.all? { |input| invariant?(input) }
          else false
          end
        end

        def invariant_variable?(variable)
          position = @forward.variables.index { |candidate| candidate.equal?(variable) }
          # Any other `loop_variable` of the forward loop is a row, and a sequence's rows all have one shape.
          return @forward.inside?(variable) unless position

          # A variable keeps its shape if that of its next value comes from the variable alone.
          @origins.of(@forward.results[position]) == Set[variable]
        end
      end
    end
  end
end
