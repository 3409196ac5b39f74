# frozen_string_literal: true

module TensorStreamRs
  # Everything, besides TensorStream's own scopes, that changes what building a node does.
  #
  # It cannot be an argument, since TensorStream's functions and the user's blocks lie between the code that sets it
  # and the code that reads it. So each fiber has a current one, as it has a default graph.
  # @api private
  class BuildContext
    KEY = :tensor_stream_rs_build_context

    # @return [LoopFrame, nil] the loop whose body is being built
    attr_accessor :loop_frame

    # @return [TensorStream::VariableScope, nil] the scope of the innermost `variable_scope` block
    attr_accessor :variable_scope

    # @return [Array, nil] the {CallSite} of new nodes; nil searches the stack for each
    attr_accessor :call_site

    # @return [Symbol] the type of a bare Float. An optimizer makes it float64 for a float64 model.
    attr_accessor :float_type

    # @return [Symbol] what a cast to float16 gives. An optimizer makes it float32, where an epsilon is not 0.
    attr_accessor :half_cast_type

    # @return [Boolean] whether operands whose shapes cannot match raise. An importer turns it off, since a branch that
    #   never runs may hold any shapes.
    attr_accessor :check_shapes

    # @return [Boolean] whether a {Inference::ProvisionalShape} counts as known. It is off while TensorStream's
    #   functions run that would fold a known shape into a constant.
    attr_accessor :trust_provisional_shapes

    def self.current = Thread.current[KEY] || DEFAULT

    # Runs the block in the current context with some settings changed.
    # @example
    #   BuildContext.with(float_type: :float64) { TensorStream.constant(0.1) }
    def self.with(**changes, &)
      context = current.dup
      changes.each { |setting, value| context.public_send(WRITERS.fetch(setting), value) }
      FiberLocal.with(KEY, context.freeze, &)
    end

    def initialize
      @loop_frame = nil
      @variable_scope = nil
      @call_site = nil
      @float_type = :float32
      @half_cast_type = :float16
      @check_shapes = true
      @trust_provisional_shapes = true
    end

    DEFAULT = new.freeze
    # From each setting to the name of its writer, so that {with} builds no Symbols.
    WRITERS = public_instance_methods(false).grep_v(/=/).to_h { |setting| [setting, :"#{setting}="] }.freeze
  end
end
