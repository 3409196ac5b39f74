# frozen_string_literal: true

module TensorStreamRs
  # For each node, the total time of itself and of all that it depends on. A node that is reached twice counts once.
  #
  # Sets of nodes are Integers, in which bit `i` stands for node `i`, so that large graphs take few Ruby operations.
  # @api private
  class UpstreamTimes
    # @param nodes [Array<TensorStream::Operation>] each after its inputs
    # @param times [Array<Integer>] each node's own
    def initialize(nodes, times)
      @nodes = nodes
      @bit_planes = Array.new(times.max.to_i.bit_length) { |bit| nodes_with_bit(times, bit) }
    end

    # @return [Array<Integer>] in the order of the nodes
    def to_a
      upstream = {}.compare_by_identity
      @nodes.each_with_index.map do |node, position|
        inputs = node.inputs.flatten.compact
        members = inputs.inject(1 << position) { |set, input| set | upstream.fetch(input.op, 0) }
        upstream[node] = members
        total_time(members)
      end
    end

    private

    # The set of nodes whose time has that binary digit.
    def nodes_with_bit(times, bit)
      digits = times.reverse.map { |time| time[bit] }
      digits.join.to_i(2)
    end

    # Adds one binary digit at a time: each member that has the digit contributes its value.
    def total_time(members)
      @bit_planes.each_with_index.sum do |plane, bit|
        count = (plane & members).to_s(2).count("1")
        count << bit
      end
    end
  end
end
