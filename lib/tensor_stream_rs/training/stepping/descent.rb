# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Builds the op that applies gradients to the weights. It checks first that they are finite, and clips them.
    class Descent
      NOT_FINITE = "the step is not finite"

      # The lambda that built its learning rate, if one did.
      attr_reader :rate_builder

      def initialize(optimization)
        @optimization = optimization
        @optimizer = optimization.optimizer.dup
        @rate_builder = optimization.rate_builder
        @fed_rate = TF.placeholder(:float32, [])
        @global_step = TF.train.get_or_create_global_step
      end

      # @param factor [Float] the schedule's
      def feed(feeds, factor)
        feeds[@fed_rate] = factor * (@optimization.rate || 1)
        feeds
      end

      # @param pairs [Array] of a gradient and its variable
      # @param losses [Array<TensorStream::Tensor>] which must be finite too
      def build(pairs, losses)
        variables = pairs.map(&:last)
        combined = Distributed::Optimizer.new(@optimizer, reduction: :sum).combine(pairs)
        gradients = combined.map { |gradient, variable| sparse_if_possible(_ = gradient, variable) }
        squared_size = @optimization.clip_norm ? squared_norm(gradients) : squared_sums(gradients)
        # A run takes a group's members in order, so no variable changes before the check has passed.
        check = check_finite([squared_size, TF.square(learning_rate), *losses])
        whole = clipped(gradients, squared_size).each_with_index.map do |gradient, index|
          gradient.is_a?(Distributed::RowGradient) ? gradient.scattered(variables.fetch(index)) : gradient
        end
        TF.group([check, @optimizer.apply_gradients(whole.zip(variables), global_step: @global_step)])
      end

      private

      def clips? = !@optimization.clip_norm.nil? || !@optimization.clip_value.nil?

      # Limits apply to the sum for each row of a table, and not to each of its terms.
      def sparse_if_possible(gradient, variable)
        rows = Distributed::RowGradient.of(gradient, variable)
        return gradient unless rows

        clips? ? rows.coalesced : rows
      end

      def elements(gradient) = gradient.is_a?(Distributed::RowGradient) ? gradient.rows : gradient

      def transformed(gradients)
        gradients.map do |gradient|
          result = yield elements(gradient)
          gradient.is_a?(Distributed::RowGradient) ? gradient.with_rows(result) : result
        end
      end

      # Optimizers keep the squares of gradients, so one whose square overflows does the harm of an infinite one.
      def squared_norm(gradients)
        TF.add_n(gradients.map { |gradient| TF.cast(TF.reduce_sum(TF.square(widened(gradient))), :float32) })
      end

      # Any NaN or infinity shows in a plain sum too, which takes a quarter of the time of a norm.
      def squared_sums(gradients)
        sums = gradients.map { |gradient| TF.cast(TF.reduce_sum(widened(gradient)), :float32) }
        TF.reduce_sum(TF.square(TF.stack(sums)))
      end

      def widened(gradient)
        values = elements(gradient)
        (values.dtype == :float16) ? TF.cast(values, :float32) : values
      end

      def learning_rate
        @learning_rate ||= begin
          built = rate_builder&.call
          rate = built ? @fed_rate * TF.cast(TF.convert_to_tensor(built), :float32) : @fed_rate
          @optimizer.learning_rate = rate if @optimization.adjustable?
          rate
        end
      end

      # A sum is finite only if all its terms are, so one test covers them all.
      def check_finite(scalars)
        total = scalars.map { |scalar| TF.cast(scalar, :float32) }.reduce(:+)
        TF.assert_equal(TF.is_finite(total), true, message: NOT_FINITE)
      end

      def clipped(gradients, squared_norm)
        if (limit = @optimization.clip_value)
          gradients = transformed(gradients) { |values| TF.clip_by_value(values, -limit, limit) }
          squared_norm = squared_norm(gradients) if @optimization.clip_norm
        end
        largest = @optimization.clip_norm
        return gradients unless largest

        scale = TF.divide(largest.to_f, TF.maximum(TF.sqrt(squared_norm), largest.to_f))
        transformed(gradients) { |values| values * TF.cast(scale, values.dtype) }
      end
    end
  end
end
