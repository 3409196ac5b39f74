# frozen_string_literal: true

module TensorStreamRs
  # One kernel of a plan, as {Explanation} and {Profile} list it.
  class Step
    # @return [String] the kernel; fused ops are joined by `+`
    attr_reader :kernel

    # @return [String] the types and shapes that it reads
    attr_reader :inputs

    # @return [String] the types and shapes that it gives
    attr_reader :outputs

    # @return [Integer] the size of the buffers that it fills
    attr_reader :bytes

    # @return [String] when it runs, unless that is once in every run
    attr_reader :note

    # @return [TensorStream::Operation] the node that it came from; if several were fused, the last
    attr_reader :node

    # @api private
    def self.from_native(bridge, description)
      id, kernel, inputs, outputs, bytes, note = description
      new(bridge.node(id), kernel, inputs, outputs, bytes, note)
    end

    # @api private
    def initialize(node, kernel, inputs, outputs, bytes, note)
      @node = node
      @kernel = kernel
      @inputs = inputs
      @outputs = outputs
      @bytes = bytes
      @note = note
    end

    # @return [String] "file:line" of the code that built its node, relative to the working folder
    def source
      working_folder = File.join(Dir.pwd, "")
      node.user_line.to_s.delete_prefix(working_folder)
    end
  end
end
