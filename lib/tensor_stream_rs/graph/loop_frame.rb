# frozen_string_literal: true

module TensorStreamRs
  # The inside of a loop that is being built. Each node added meanwhile carries its name as `options[:frame]`.
  # @api private
  class LoopFrame
    attr_reader :graph, :name, :outer, :visible

    class << self
      def current(graph)
        frame = BuildContext.current.loop_frame
        frame if frame&.graph.equal?(graph)
      end

      # Raises if one of `tensors` belongs to a loop that cannot be seen from here.
      def check(graph, tensors)
        tensors.each do |tensor|
          next check(graph, tensor) if tensor.is_a?(Array)

          frame = tensor.op.options[:frame] if tensor.is_a?(TensorStream::Tensor)
          next if frame.nil? || current(graph)&.visible&.include?(frame)

          raise TensorStream::ValueError,
            "#{tensor.name} is inside the loop #{frame} and cannot be used outside it; return it as a loop variable"
        end
      end

      # A copy of `root` and its inner inputs, outside every loop.
      def hoist(root, purpose)
        copies = {}.compare_by_identity
        Traversal.postorder([root]) { |node| node.options[:frame] ? node.inputs : [] }.each_key do |node|
          raise TensorStream::ValueError, "#{purpose} cannot depend on a loop variable" if node.operation == :loop_variable
          next unless node.options[:frame]

          inputs = node.inputs.map { |input| copies.fetch(input, input) }
          copies[node] = enter(nil) { node.graph.add_op!(node.operation, *inputs, node.options.except(:frame, :internal_name)) }
        end
        copies.fetch(root, root)
      end

      def enter(frame, &) = BuildContext.with(loop_frame: frame, &)
    end

    # @param forward [String, nil] for a backward loop, the frame whose nodes it may use too
    def initialize(graph, name, forward: nil)
      @graph = graph
      @scope = name
      @name = graph.claim_frame([graph.get_name_scope, name].compact.reject(&:empty?).join("/"))
      @outer = LoopFrame.current(graph)
      @visible = [*@outer&.visible, @name, *forward]
    end

    def build(&block) = LoopFrame.enter(self) { graph.name_scope(@scope) { block.call } }

    # A node that stands for a loop variable, whose shape may change from iteration to iteration.
    def variable(like) = graph.add_op!(:loop_variable, data_type: like.data_type)

    # A node that stands for this iteration's row of `sequence`.
    def row(sequence) = graph.add_op!(:loop_variable, data_type: sequence.data_type, shape: sequence.shape.shape&.drop(1))
  end
end
