# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Identifies what a block builds in the default graph: its ops, their options and constants, and how they connect.
    # That tells one lambda from another, as nothing in Ruby can.
    class GraphDigest
      # Options that only name a node, and so depend on what else its graph holds.
      NAMES = %i[name internal_name var_name __graph].freeze

      # @param known [Hash{String => TensorStream::Tensor}] earlier nodes that the block reads, by any fixed names
      def self.of(known = {}, &)
        new(Training.nodes_built(&), known).to_s
      end

      def initialize(nodes, known)
        @nodes = nodes
        @labels = {}.compare_by_identity
        known.each { |name, tensor| @labels[tensor.op] = name }
        nodes.each_with_index { |node, number| @labels[node] = number }
      end

      def to_s
        crc = @nodes.reduce(0) do |so_far, node|
          inputs = describe(node.inputs)
          options = describe(node.options.except(*NAMES))
          Zlib.crc32("#{node.operation} #{inputs} #{options};", so_far)
        end
        format("%08x", crc)
      end

      private

      def describe(value)
        case value
        when TensorStream::Tensor then "%#{@labels[value.op]}"
        when Tensor then Training.checksum(value).to_s
        when TensorStream::TensorShape then describe(value.shape)
        when Array then "[#{value.map { |item| describe(item) }.join(",")}]"
        when Hash then describe(value.to_a)
        when String then value.unpack1("H*").to_s
        when Numeric, Symbol, true, false, nil then value.to_s
        else value.class.to_s
        end
      end
    end
  end
end
