# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The global step and learning rates that follow it, on `TensorStream.train`.
    module Schedules
      # The graph's global step, which is made if there is none.
      def get_or_create_global_step(graph)
        graph = Arguments.new(:get_or_create_global_step).graph(graph)
        step = TF.train.get_global_step(graph) || graph.variable_names[TensorStream::GraphKeys::GLOBAL_STEP]
        # `as_default` returns the graph, not the block's value.
        graph.as_default { step ||= TF.train.create_global_step(graph) }
        step
      end

      # Falls along half a cosine to `alpha` times the rate, and stays there.
      def cosine_decay(learning_rate, global_step, decay_steps, alpha:, name:)
        Schedules.build(:cosine_decay, name, learning_rate, global_step, decay_steps) do |rate, step, span, check|
          final_fraction = check.float(alpha, "alpha", like: rate)
          progress = TF.minimum(step, span) / span
          cosine = (TF.cos(progress * Math::PI) + 1) * 0.5
          rate * (cosine * (-final_fraction + 1) + final_fraction)
        end
      end

      # Falls to `end_learning_rate` as a power of the steps left. With `cycle`, the span grows whenever it is passed.
      def polynomial_decay(learning_rate, global_step, decay_steps, end_learning_rate:, power:, cycle:, name:)
        Schedules.build(:polynomial_decay, name, learning_rate, global_step, decay_steps) do |rate, step, span, check|
          final_rate = check.float(end_learning_rate, "end_learning_rate", like: rate)
          progress = if cycle
            cycles_begun = TF.maximum(TF.ceil(step / span), 1)
            step / (span * cycles_begun)
          else
            TF.minimum(step, span) / span
          end
          total_fall = rate - final_rate
          remaining = -progress + 1
          total_fall * remaining**check.float(power, "power", like: rate) + final_rate
        end
      end

      # `values[i]` for the first `i` with `x <= boundaries[i]`, and beyond them all the last value.
      def piecewise_constant(x, boundaries, values, name:)
        Composite.build(:piecewise_constant, name) do |check|
          unless boundaries.is_a?(Array) && values.is_a?(Array) && values.size == boundaries.size + 1
            check.refuse("values must be an Array with one more item than boundaries")
          end
          check.refuse("the boundaries must rise, but are #{boundaries}") if Schedules.out_of_order?(boundaries)

          step = check.numeric(x, "x")
          choices = check.numeric(values, "values")
          passed = boundaries.map { |boundary| TF.cast(step > boundary, :int32) }
          TF.gather(choices, passed.reduce(:+) || 0)
        end
      end

      # Gives the block the rate, the step and `decay_steps` as tensors of one float type, and the {Arguments}.
      # @api private
      def self.build(function, name, learning_rate, global_step, decay_steps)
        Composite.build(function, name) do |check|
          check.positive(decay_steps, "decay_steps") if decay_steps.is_a?(Numeric)
          HalfPrecision.compute(check.float(learning_rate, "learning_rate")) do |rate|
            step = TF.cast(check.numeric(global_step, "global_step"), rate.data_type)
            span = TF.cast(check.numeric(decay_steps, "decay_steps"), rate.data_type)
            yield rate, step, span, check
          end
        end
      end

      # Only Ruby numbers can be compared before a run.
      # @api private
      def self.out_of_order?(boundaries)
        return false unless boundaries.all? { |boundary| boundary in Integer | Float }

        boundaries.each_cons(2).any? { |earlier, later| Float(earlier) > Float(later) }
      end
    end
  end
end
