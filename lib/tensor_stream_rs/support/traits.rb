# frozen_string_literal: true

module TensorStreamRs
  # What the rest of the gem needs to know about an op, besides its shape and gradient. Each is nil unless declared.
  #
  # - `broadcasts`: its inputs broadcast against each other.
  # - `shape_inputs`: how many of its first inputs broadcast to its shape. Gradients then skip needless reductions.
  # - `widened_gradient`: the gradient of a float16 node is computed in float32.
  # - `random`: it draws from a random stream.
  # - `varying`: it is not constant, even if its inputs are.
  # - `outside_loops`: it exists once, even if it is built in a loop's body.
  # - `routing`: it only routes values, so the engine runs it wherever it is placed.
  # - `group`: it only runs its inputs, which may be nested Arrays.
  # - `variable`: `:read` or `:assign`, for the variable that its options name.
  # - `updates`: how many of its first inputs are variables that it changes.
  # @api private
  module Traits
    Row = Struct.new(
      :broadcasts, :shape_inputs, :widened_gradient, :random, :varying, :outside_loops, :routing, :group, :variable,
      :updates, keyword_init: true
    )
    NONE = Row.new.freeze

    @rows = {}

    # Adds to what the ops have declared already.
    def self.define(*operations, **traits)
      operations.each do |operation|
        declared = self[operation].to_h
        @rows[operation] = Row.new(**declared, **traits).freeze
      end
    end

    def self.[](operation) = @rows[operation] || NONE

    def self.broadcasting_ops = @rows.select { |_operation, row| row.broadcasts }.keys
  end

  # The ops that are declared with `Inference.elementwise`. Layers follow padding masks through them.
  # @api private
  def self.elementwise_ops = Traits.broadcasting_ops
end
