# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Reverse-mode differentiation: builds the gradients of some results with respect to some sources.
    #
    # It visits each node that lies between a source and a result once, in reverse topological order, without recursion.
    # By then every consumer of the node has sent it a partial gradient. The visit sums them, runs the node's rule, and
    # sends a partial gradient on to each input. {Guards} says what happens in branches and loops.
    # @api private
    class Backpropagation
      # A result, and the gradient that it starts with.
      Seed = Struct.new(:result, :grad)

      # One consumer's part of a node's gradient, which counts only where `guard` holds. If the node has several
      # outputs, `reader` is the `index` node that picks the output which this part belongs to.
      Partial = Struct.new(:grad, :guard, :reader)

      # @param frame [String, nil] confines it to the body of this loop
      def initialize(builder, sources, frame: nil)
        @builder = builder
        @frame = frame
        @guards = Guards.new(builder)
        @source_keys = sources.map { |source| Edges.source_key(source) }
        @source_grads = @source_keys.to_h { |key| [key, []] }
        @pending = {}.compare_by_identity # The partial gradients of each node that is still to be visited.
        @captured = {} # Those of the sources outside the frame.
      end

      # @param seeds [Array<Seed>]
      # @return [Array] each source's gradient, or nil where no path leads to it or it is outside the frame
      def run(seeds)
        on_path = paths_to_sources(seeds.map(&:result))
        seeds.each do |seed|
          propagate(seed.result, seed.grad, nil) if on_path.key?(seed.result)
        end

        on_path.keys.reverse_each do |node|
          partials = @pending.delete(node)
          next unless partials

          wanted_edges = on_path[node].map { |edge| edge if on_path.key?(edge) }
          CallSite.on_behalf_of(node) { visit(node, partials, wanted_edges) }
        end

        totals = @source_grads.transform_values { |grads| @builder.add_n(grads) }
        @source_keys.map { |key| totals[key] }
      end

      # After {#run}, the gradient of a source outside the frame. It is left as one sum for each guard: adding them
      # would need zeros of the source's shape, and an iteration may never have computed the source.
      # @return [Hash] the partial gradient under each guard
      def captured(source)
        sums_by_guard(@captured.fetch(Edges.source_key(source), []))
      end

      private

      # The nodes from which a source can be reached, each with its edges. Inputs come before their consumers.
      def paths_to_sources(results)
        ancestors = Traversal.postorder(results) { |node| @builder.edges(node, @frame) }
        on_path = {}.compare_by_identity
        ancestors.each do |node, edges|
          is_source = @source_grads.key?(Edges.source_key(node))
          on_path[node] = edges if is_source || edges.any? { |edge| on_path.key?(edge) }
        end
        on_path
      end

      def propagate(node, grad, guard, reader = nil)
        # Booleans have no gradient. The declared type of an op with several outputs says nothing about the one read.
        return if node.data_type == :boolean && !reader

        partials = (@pending[node] ||= [])
        partials << Partial.new(grad, guard, reader)
      end

      # @param edges [Array] the node's edges, with nil for each that leads to no source
      def visit(node, partials, edges)
        return capture(node, partials) if @frame && node.options[:frame] != @frame

        @builder.graph.name_scope("#{node.name}_grad") do
          guard = @guards.union(partials.map(&:guard).uniq)
          if Inference.outputs?(node.operation)
            grads = total_for_each_output(node, partials, guard)
            apply_rule(node, grads, guard, edges) if edges.any?
          else
            visit_single_output(node, total(node, partials, guard), guard, edges)
          end
        end
      end

      def visit_single_output(node, grad, guard, edges)
        source_grads = @source_grads[Edges.source_key(node)]
        source_grads&.push(@guards.gate(grad, guard, node))
        return if edges.none?

        producer = Edges.producer(node)
        if producer
          propagate(producer, grad, guard, node)
        else
          apply_rule(node, grad, guard, edges)
        end
      end

      def capture(node, partials)
        return if Inference.outputs?(node.operation)

        captured = (@captured[Edges.source_key(node)] ||= [])
        captured.concat(partials)
      end

      def sums_by_guard(partials)
        partials.group_by(&:guard).transform_values { |group| @builder.add_all(group.map(&:grad)) }
      end

      # The sum of the partial gradients, valid where `guard` holds. A term with a narrower guard is gated by its own.
      def total(node, partials, guard)
        return partials[0].grad if partials.size == 1 && partials[0].guard.equal?(guard)

        terms = sums_by_guard(partials).map do |own_guard, sum|
          own_guard.equal?(guard) ? sum : @guards.gate(sum, own_guard, node)
        end
        @builder.add_all(terms)
      end

      def total_for_each_output(node, partials, guard)
        grads = [] #: Array[node?]
        partials.group_by { |partial| output_position(partial.reader) }.each do |position, group|
          grads[position] = total(group[0].reader || node, group, guard)
        end
        grads
      end

      # An imported graph uses the op itself, with no `index` node, to mean its first output.
      def output_position(reader)
        reader ? reader.inputs[1].const_value : 0
      end

      def apply_rule(node, grad, guard, edges)
        needed = edges.map { |edge| !edge.nil? }
        input_grads = @builder.instance_exec(node, grad, needed, &Gradients.rule_for(node))
        unless input_grads.is_a?(Array)
          raise TensorStream::ValueError, "the gradient rule of #{node.operation} must return an Array"
        end

        branch_guards = @guards.branches(node, guard)
        edges.each_with_index do |edge, position|
          input_grad = input_grads[position]
          next unless edge && input_grad

          if input_grad.is_a?(Guards::Conditional)
            typed_grad = in_type_of(edge, input_grad.grad)
            propagate(edge, typed_grad, @guards.within_loop(input_grad.condition, guard))
          else
            input_guard = branch_guards ? branch_guards[position] : guard
            propagate(edge, in_type_of(edge, input_grad), input_guard)
          end
        end
      end

      # An op that promoted its inputs gives gradients of the wider type, so cast each back. An integer input's
      # gradient is not cast, which would truncate it.
      def in_type_of(input, grad)
        node = TensorStream.convert_to_tensor(grad).op
        return node if !@builder.float?(input) || Inference.outputs?(input.operation)

        @builder.cast(node, input.data_type)
      end
    end
  end
end
