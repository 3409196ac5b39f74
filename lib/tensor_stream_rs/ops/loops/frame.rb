# frozen_string_literal: true

require_relative "../../gradients"

module TensorStreamRs
  module Ops
    module Loops
      # The inside of a loop that is being built. Each node added meanwhile carries its name as `options[:frame]`.
      # @api private
      class Frame
        SHARED = %i[placeholder variable_v2 variable].freeze

        attr_reader :graph, :name, :outer, :visible

        class << self
          def current(graph)
            frame = Thread.current[:tensor_stream_rs_frame]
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
            Gradients::Edges.upstream([root]) { |node| node.options[:frame] ? node.inputs : [] }.each_key do |node|
              raise TensorStream::ValueError, "#{purpose} cannot depend on a loop variable" if node.operation == :loop_variable
              next unless node.options[:frame]

              inputs = node.inputs.map { |input| copies.fetch(input, input) }
              copies[node] = enter(nil) { node.graph.add_op!(node.operation, *inputs, node.options.except(:frame, :internal_name)) }
            end
            copies.fetch(root, root)
          end

          def enter(frame, &) = FiberLocal.with(:tensor_stream_rs_frame, frame, &)
        end

        # @param forward [String, nil] for a backward loop, the frame whose nodes it may use too
        def initialize(graph, name, forward: nil)
          @graph = graph
          @scope = name
          @name = graph.claim_frame([graph.get_name_scope, name].compact.reject(&:empty?).join("/"))
          @outer = Frame.current(graph)
          @visible = [*@outer&.visible, @name, *forward]
        end

        def build(&block) = Frame.enter(self) { graph.name_scope(@scope) { block.call } }

        # A node that stands for a loop variable, whose shape may change from iteration to iteration.
        def variable(like) = graph.add_op!(:loop_variable, data_type: like.data_type)

        # A node that stands for this iteration's row of `sequence`.
        def row(sequence) = graph.add_op!(:loop_variable, data_type: sequence.data_type, shape: sequence.shape.shape&.drop(1))

        # Marks and checks the nodes of a graph that has loops.
        module Membership
          # @return [String] `name`, or a variant of it that no other loop of this graph has
          def claim_frame(name)
            frames = (@frames ||= {})
            free = name
            free = "#{name}_#{frames[name] += 1}" while frames.key?(free)
            frames[free] = 0
            free
          end

          def add_node(node, name = nil)
            return super if @frames.nil? || !node.is_a?(TensorStream::Operation) || node.options[:frame] || SHARED.include?(node.operation)

            Frame.check(self, node.inputs) unless node.operation == :while_loop
            frame = Frame.current(self)
            # The Hash may be the caller's own.
            node.instance_variable_set(:@options, node.options.merge(frame: frame.name)) if frame
            super
          end

          def reset
            @frames = nil
            super
          end

          TensorStream::Graph.prepend(self)
        end

        # A variable made in a body exists once, so its initial value is computed outside.
        module Variables
          def prepare(*_arguments)
            super
            value = @initalizer_tensor
            return unless value.is_a?(TensorStream::Tensor) && value.op.options[:frame] && Frame.current(graph)

            @initalizer_tensor = Frame.hoist(value.op, "the initial value of #{name}")
          end

          TensorStream::Variable.prepend(self)
        end

        # TensorStream takes any node without inputs for a constant.
        module Varying
          def infer_const = operation != :loop_variable && super

          TensorStream::Operation.prepend(self)
        end
      end
    end
  end
end
