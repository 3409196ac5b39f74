# frozen_string_literal: true

require_relative "../inference"
require_relative "../inference/source_rules"
require_relative "../inference/math_rules"
require_relative "../inference/layout_rules"
require_relative "../inference/indexing_rules"

module TensorStreamRs
  module Host
    # TensorStream's static shapes are wrong for broadcasts, negative axes, strides and branches, and missing for
    # most of a model. Take them from {Inference}.
    module StaticShapes
      # Hands the whole shape to TensorStream, which would keep only its lengths.
      module Inferring
        def infer_shape(node)
          return super unless Inference.defines?(node.operation)

          (node.inferred_shape = Inference.shape(node)).shape
        end

        TensorStream::InferShape.singleton_class.prepend(self)
      end

      # Keeps the inferred shape when TensorStream wraps its lengths in a new one.
      module Keeping
        attr_writer :inferred_shape

        def shape=(shape)
          inferred = @inferred_shape
          @inferred_shape = nil
          super((inferred && inferred.shape.equal?(shape&.shape)) ? inferred : shape)
        end

        def set_input(index, value)
          super
          Inference.refresh(self)
          data_type
        end

        TensorStream::Operation.prepend(self)
      end

      # Groups and stitches are built by hand, and a group claims to be a vector.
      module Flows
        def add_node(node, name = nil)
          Inference.refresh(node) if node.is_a?(TensorStream::ControlFlow) || node.is_a?(TensorStream::DynamicStitch)
          super
        end

        # A variable's shape stays out of its op's options, where it would change saved graphs.
        def add_variable!(variable, options = {})
          super.tap { |node| Inference.declare(node, variable.shape) }
        end

        TensorStream::Graph.prepend(self)
      end

      # The public helper for broadcasts, which users' own ops inherit as their rule.
      module Broadcasts
        def infer_shape(left, right)
          left, right = Inference::Dims.from(left), Inference::Dims.from(right)
          return unless left && right

          dims = catch(:unknown) { Inference::Dims.broadcast(left, right) }
          # TensorStream's suite expects an unknown length to stay unknown.
          dims&.each_with_index&.map do |length, axis|
            length if [left, right].all? { |side| side.fetch(axis - dims.size, 1) }
          end
        end

        TensorStream::TensorShape.singleton_class.prepend(self)
      end
    end
  end
end
