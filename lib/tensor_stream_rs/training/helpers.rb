# frozen_string_literal: true

require "json"
require "zlib"

module TensorStreamRs
  # The parts of {Trainer} and {TensorBoard}.
  # @api private
  module Training
    TF = TensorStream
    private_constant :TF

    # Spaces the seeds that are derived from neighbouring ones. Resuming a checkpoint exactly depends on it.
    SEED_STRIDE = 1_000_003
    # A large tensor is checksummed in pieces of about this size, so that it is never copied whole.
    CHECKSUM_BYTES = 1 << 22

    def self.refuse(problem) = raise(TensorStream::ValueError, problem)

    # @param role [String] what an error calls the value
    # @return [Integer] the value, which must be a positive Integer
    def self.count(value, role)
      return value if value.is_a?(Integer) && value.positive?

      refuse("#{role} must be a positive Integer, not #{value.inspect}")
    end

    # Maps one tensor, or those of an Array or a Hash.
    def self.each_part(value, &block)
      case value
      when Hash then value.transform_values { |part| each_part(part, &block) }
      when Array then value.map { |part| each_part(part, &block) }
      else yield value
      end
    end

    # The tensors that {.each_part} would map.
    def self.parts_of(value)
      found = []
      each_part(value) { |part| found << part }
      found
    end

    # A Hash's value for a key that may be spelt as a String or a Symbol.
    def self.lookup(hash, key)
      _, value = hash.find { |own, _| own.to_s == key.to_s }
      value
    end

    def self.float?(dtype) = dtype.start_with?("float")

    def self.integer?(dtype) = dtype.match?(/\Au?int/)

    # A tensor with a NaN does not equal itself.
    def self.nan?(tensor) = tensor != tensor # standard:disable Lint/BinaryOperatorWithIdenticalOperands

    # Builds in a new graph with TensorFlow's numerics, and gives the block's result.
    def self.in_new_graph
      graph = TF.graph
      graph.numerics = :tensorflow
      graph.as_default { return yield }
    end

    def self.new_session = TensorStream::Session.new(:rust_evaluator)

    # The nodes that the block adds to the default graph.
    def self.nodes_built
      graph = TF.get_default_graph
      first = graph.node_keys.size
      yield
      graph.node_keys.drop(first).map { |key| graph.get_node(key) }
    end

    # A CRC-32 of a tensor's shape and elements.
    def self.checksum(tensor)
      crc = Zlib.crc32(tensor.shape.inspect)
      return Zlib.crc32(tensor.to_a.inspect, crc) if tensor.rank.zero? || tensor.dtype == :string

      rows = tensor.shape.fetch(0)
      bytes = [tensor.bytesize, 1].max
      rows_per_piece = [rows * CHECKSUM_BYTES / bytes, 1].max
      (0...rows).step(rows_per_piece) do |first|
        crc = Zlib.crc32(tensor[first...first + rows_per_piece].to_binary, crc)
      end
      crc
    end

    # A CRC-32, in hexadecimal, of anything that JSON can hold.
    def self.digest(value) = format("%08x", Zlib.crc32(JSON.generate(value, allow_nan: true)))
  end
end
