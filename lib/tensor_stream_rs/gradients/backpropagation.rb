# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Visits each node between the results and the sources once, in reverse topological order, without recursion.
    # @api private
    class Backpropagation
      # A partial gradient: one path's share of a node's gradient. `reader` is the `index` node, if the share belongs to one output.
      Share = Struct.new(:grad, :guard, :reader)

      # @param frame [String, nil] confines it to the body of this loop
      def initialize(builder, sources, frame: nil)
        @builder = builder
        @frame = frame
        @guards = Guards.new(builder)
        @keys = sources.map { |source| Edges.source_key(source) }
        @found = @keys.to_h { |key| [key, []] }
        @shares = {}.compare_by_identity
        @captured = {}
      end

      # @param seeds [Array] pairs of a result and its gradient
      # @return [Array] each source's gradient, or nil where no path leads to it or it is outside the frame
      def run(seeds)
        paths = paths_to_sources(seeds.map(&:first))
        seeds.each { |result, grad| propagate(result, grad, nil) if paths.key?(result) }
        paths.keys.reverse_each do |node|
          shares = @shares.delete(node) or next
          CallSite.on_behalf_of(node) { visit(node, shares, paths[node].map { |edge| edge if paths.key?(edge) }) }
        end
        totals = @found.transform_values { |grads| @builder.add_n(grads) }
        @keys.map { |key| totals[key] }
      end

      # After {#run}, the gradient of a source outside the frame. An iteration may never have computed that source, so
      # no zeros of its shape stand in where a guard fails.
      # @return [Hash] the partial gradient under each guard
      def captured(source) = sums(@captured.fetch(Edges.source_key(source), []))

      private

      def paths_to_sources(results)
        paths = {}.compare_by_identity
        Traversal.postorder(results) { |node| @builder.edges(node, @frame) }.each do |node, edges|
          paths[node] = edges if @found.key?(Edges.source_key(node)) || edges.any? { |edge| paths.key?(edge) }
        end
        paths
      end

      def propagate(node, grad, guard, reader = nil)
        (@shares[node] ||= []) << Share.new(grad, guard, reader) unless node.data_type == :boolean && !reader
      end

      def visit(node, shares, edges)
        return capture(node, shares) if @frame && node.options[:frame] != @frame

        @builder.graph.name_scope("#{node.name}_grad") do
          guard = @guards.union(shares.map(&:guard).uniq)
          grad = Inference.outputs?(node.operation) ? totals(node, shares, guard) : total(node, shares, guard)
          @found[Edges.source_key(node)]&.push(@guards.gate(grad, guard, node)) unless grad.is_a?(Array)
          next if edges.none?

          Edges.producer(node) ? propagate(edges[0], grad, guard, node) : apply_rule(node, grad, guard, edges)
        end
      end

      def capture(node, shares)
        (@captured[Edges.source_key(node)] ||= []).concat(shares) unless Inference.outputs?(node.operation)
      end

      def sums(shares) = shares.group_by(&:guard).transform_values { |group| @builder.add_n(group.map(&:grad)) }

      def total(tensor, shares, guard)
        return shares[0].grad if shares.size == 1 && shares[0].guard.equal?(guard)

        @builder.add_n(sums(shares).map { |own, sum| own.equal?(guard) ? sum : @guards.gate(sum, own, tensor) })
      end

      # An imported graph names the first output by the op itself.
      def totals(node, shares, guard)
        shares.group_by { |share| share.reader ? share.reader.inputs[1].const_value : 0 }.each_with_object([]) do |(output, group), grads|
          grads[output] = total(group[0].reader || node, group, guard)
        end
      end

      def apply_rule(node, grad, guard, edges)
        grads = @builder.instance_exec(node, grad, edges.map { |edge| !edge.nil? }, &Gradients.rule_for(node))
        raise TensorStream::ValueError, "the gradient rule of #{node.operation} must return an Array" unless grads.is_a?(Array)

        branches = @guards.branches(node, guard)
        edges.each_with_index do |edge, position|
          share = grads[position]
          next unless edge && share
          next propagate(edge, conform(share.grad, edge), @guards.within_loop(share.holds, guard)) if share.is_a?(Guards::Conditional)

          propagate(edge, conform(share, edge), branches ? branches[position] : guard)
        end
      end

      # Where two types met, the gradient has the wider one. That of an integer keeps its fractions.
      def conform(grad, input)
        grad = TensorStream.convert_to_tensor(grad).op
        (@builder.float?(input) && !Inference.outputs?(input.operation)) ? @builder.cast(grad, input.data_type) : grad
      end
    end
  end
end
