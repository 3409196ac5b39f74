# frozen_string_literal: true

require_relative "row"

module Bench
  # A row that is timed beside the peers, whose code is in the Python file of the same name.
  #
  # A subclass defines `inputs`, a Hash of the Tensors that every contender is given, and `build(session, inputs)`,
  # which returns a lambda that runs the step of a given number and returns its result.
  #
  # The options of its `row` are `target:`, the ratio to reach; `against:`, the peer to divide by if not the fastest;
  # `peers:`, those to run if not all in the Python file; `tolerance:`, how far results may differ, relative to the
  # largest; `ruby_evaluator: true` if that takes only seconds; and `cold: true` to time a new process up to its first
  # result.
  class Workload < Row
    # Floating-point operations in one step, where products dominate it.
    def flops = nil

    # Those whose results are used, from which the limit is computed.
    def useful_flops = flops

    # The steps whose results must agree.
    def checked_steps = [0]

    def rounds = 7

    def target = options[:target]

    def tolerance = options.fetch(:tolerance, 1e-4)

    def peer_file = definition.file.sub(/\.rb\z/, ".py")

    def peer?(implementation)
      return options[:peers].include?(implementation) if options.key?(:peers)

      File.read(peer_file).match?(/^def on_#{implementation}\(/)
    end
  end

  # Computes `result(**placeholders)` from the same fed inputs at every step.
  class Computation < Workload
    def build(session, inputs)
      placeholders = inputs.to_h { |name, tensor| [name.to_sym, placeholder_for(tensor)] }
      fetch = result(**placeholders)
      feed_dict = placeholders.values.zip(inputs.values).to_h
      ->(_step) { session.run(fetch, feed_dict:, as: :tensor) }
    end
  end
end
