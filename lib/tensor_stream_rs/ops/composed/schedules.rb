# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The global step and learning rates that follow it, on `TensorStream.train`.
    module Schedules
      # The graph's global step, which is made if there is none.
      def get_or_create_global_step(graph)
        graph = Arguments.new(:get_or_create_global_step).graph(graph)
        step = TF.train.get_global_step(graph) || graph.variable_names[TensorStream::GraphKeys::GLOBAL_STEP]
        graph.as_default { step ||= TF.train.create_global_step(graph) }
        step
      end

      # Falls along half a cosine to `alpha` times the rate, and stays there.
      def cosine_decay(learning_rate, global_step, decay_steps, alpha:, name:)
        Schedules.build(:cosine_decay, name, learning_rate, global_step, decay_steps) do |rate, step, span, check|
          floor = check.float(alpha, "alpha", like: rate)
          rate * ((TF.cos(TF.minimum(step, span) / span * Math::PI) + 1) * 0.5 * (-floor + 1) + floor)
        end
      end

      # Falls to `end_learning_rate` as a power of the steps left. With `cycle`, the span grows whenever it is passed.
      def polynomial_decay(learning_rate, global_step, decay_steps, end_learning_rate:, power:, cycle:, name:)
        Schedules.build(:polynomial_decay, name, learning_rate, global_step, decay_steps) do |rate, step, span, check|
          last = check.float(end_learning_rate, "end_learning_rate", like: rate)
          done = cycle ? step / (span * TF.maximum(TF.ceil(step / span), 1)) : TF.minimum(step, span) / span
          (rate - last) * (-done + 1)**check.float(power, "power", like: rate) + last
        end
      end

      # The first value up to the first boundary and at it, the second up to the second, and so on.
      def piecewise_constant(x, boundaries, values, name:)
        Composite.build(:piecewise_constant, name) do |check|
          unless boundaries.is_a?(Array) && values.is_a?(Array) && values.size == boundaries.size + 1
            check.refuse("values must be an Array with one more item than boundaries")
          end
          if boundaries.all? { |boundary| boundary in Integer | Float } && boundaries.each_cons(2).any? { |pair| Float(pair[0]) > Float(pair[1]) }
            check.refuse("the boundaries must rise, but are #{boundaries}")
          end
          step = check.numeric(x, "x")
          TF.gather(check.numeric(values, "values"), boundaries.map { |boundary| TF.cast(step > boundary, :int32) }.reduce(:+) || 0)
        end
      end

      # @api private
      def self.build(function, name, learning_rate, global_step, decay_steps)
        Composite.build(function, name) do |check|
          check.positive(decay_steps, "decay_steps") if decay_steps.is_a?(Numeric)
          HalfPrecision.compute(check.float(learning_rate, "learning_rate")) do |rate|
            step, span = {"global_step" => global_step, "decay_steps" => decay_steps}.map do |role, count|
              TF.cast(check.numeric(count, role), rate.data_type)
            end
            yield rate, step, span, check
          end
        end
      end
    end
  end
end
