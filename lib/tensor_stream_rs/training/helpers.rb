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

    def self.count(value, role)
      (value.is_a?(Integer) && value.positive?) ? value : refuse("#{role} must be a positive Integer, not #{value.inspect}")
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
    def self.lookup(hash, key) = hash.find { |own, _| own.to_s == key.to_s }&.last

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

    # A CRC-32 of a tensor's shape and elements.
    def self.checksum(tensor)
      crc = Zlib.crc32(tensor.shape.inspect)
      return Zlib.crc32(tensor.to_a.inspect, crc) if tensor.rank.zero? || tensor.dtype == :string

      rows = tensor.shape.fetch(0)
      stride = [rows * CHECKSUM_BYTES / [tensor.bytesize, 1].max, 1].max
      (0...rows).step(stride) { |first| crc = Zlib.crc32(tensor[first...first + stride].to_binary, crc) }
      crc
    end

    # A short name for anything that JSON can hold.
    def self.digest(value) = format("%08x", Zlib.crc32(JSON.generate(value, allow_nan: true)))
  end
end
