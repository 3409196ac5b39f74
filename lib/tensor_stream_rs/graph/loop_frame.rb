# frozen_string_literal: true

module TensorStreamRs
  # The inside of a loop that is being built. Each node added meanwhile carries the frame's name as `options[:frame]`,
  # which tells the engine to run it in every iteration.
  # @api private
  class LoopFrame
    attr_reader :graph, :name

    # @return [LoopFrame, nil] the loop around this one
    attr_reader :outer

    # @return [Array<String>] the names of the frames whose nodes may be used inside this one
    attr_reader :visible

    class << self
      # @return [LoopFrame, nil] the innermost loop that is being built in `graph`
      def current(graph)
        frame = BuildContext.current.loop_frame
        frame if frame&.graph.equal?(graph)
      end

      # Runs the block inside `frame`, or with nil outside every loop.
      def enter(frame, &)
        BuildContext.with(loop_frame: frame, &)
      end

      # Raises if one of `tensors`, which may be nested, belongs to a loop that is not visible from here.
      def check(graph, tensors)
        tensors.each do |tensor|
          case tensor
          when Array then check(graph, tensor)
          when TensorStream::Tensor then check_visible(graph, tensor)
          end
        end
      end

      # Copies a loop-invariant node out of every loop, with those of its inputs that are inside one.
      # @param purpose [String] what the node is for, to name in an error
      def hoist(root, purpose)
        copies = {}.compare_by_identity
        upstream = Traversal.postorder([root]) { |node| node.options[:frame] ? node.inputs : [] }
        upstream.each_key do |node|
          if node.operation == :loop_variable
            raise TensorStream::ValueError, "#{purpose} cannot depend on a loop variable"
          end

          copies[node] = copy_outside(node, copies) if node.options[:frame]
        end
        copies.fetch(root, root)
      end

      private

      def check_visible(graph, tensor)
        frame_name = tensor.op.options[:frame]
        return if frame_name.nil? || current(graph)&.visible&.include?(frame_name)

        raise TensorStream::ValueError,
          "#{tensor.name} is inside the loop #{frame_name} and cannot be used outside it; return it as a loop variable"
      end

      def copy_outside(node, copies)
        inputs = node.inputs.map { |input| copies.fetch(input, input) }
        options = node.options.except(:frame, :internal_name)
        enter(nil) { node.graph.add_op!(node.operation, *inputs, options) }
      end
    end

    # @param forward [String, nil] for a backward loop, the frame whose nodes it may use too
    def initialize(graph, name, forward: nil)
      @graph = graph
      @name_scope = name
      @name = graph.claim_frame(Naming.join(graph.get_name_scope, name))
      @outer = LoopFrame.current(graph)
      @visible = [*@outer&.visible, @name, *forward]
    end

    # Runs the block inside this loop and its name scope.
    def build(&block)
      LoopFrame.enter(self) do
        graph.name_scope(@name_scope) { block.call }
      end
    end

    # A node that stands for a loop variable. It has no static shape, which may change between iterations.
    def variable(initial_value)
      graph.add_op!(:loop_variable, data_type: initial_value.data_type)
    end

    # A node that stands for this iteration's row of `sequence`.
    def row(sequence)
      row_shape = sequence.shape.shape&.drop(1)
      graph.add_op!(:loop_variable, data_type: sequence.data_type, shape: row_shape)
    end
  end
end
