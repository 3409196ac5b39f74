# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Builds the ops that change the weights.
    class Update
      # `apply` takes a step, after the batch that it is fed. `gather` only adds a batch's gradients up.
      Operations = Struct.new(:apply, :gather)

      attr_reader :accumulate

      def initialize(optimizer, clip_norm:, clip_value:, accumulate:, scheduled:)
        unless optimizer.is_a?(TensorStream::Train::Optimizer)
          Training.refuse("optimizer must be an optimizer of TensorStream's, not #{optimizer.inspect[0, 60]}")
        end
        Training.refuse("a schedule needs an optimizer with learning_rate=") if scheduled && !optimizer.respond_to?(:learning_rate=)
        if optimizer.respond_to?(:learning_rate) && optimizer.learning_rate.is_a?(TensorStream::Tensor)
          Training.refuse("the Trainer has its own graph, so give the learning rate as a number or a lambda, not a tensor")
        end
        {clip_norm:, clip_value:}.compact.each do |role, limit|
          Training.refuse("#{role} must be a positive number, not #{limit.inspect}") unless limit.is_a?(Numeric) && limit > 0
        end
        @optimizer, @clip_norm, @clip_value, @accumulate, @scheduled = optimizer.dup, clip_norm, clip_value, Training.count(accumulate, "accumulate"), scheduled
        @sums = {}
      end

      # Adds what all its steps share to the default graph.
      def start
        @share, @factor = Array.new(2) { TF.placeholder(:float32, []) }
        @step = TF.train.get_or_create_global_step
        return unless @scheduled

        rate = @optimizer.learning_rate
        @optimizer.learning_rate = @factor * (rate.respond_to?(:call) ? rate.call : rate)
      end

      # @param loss [TensorStream::Tensor] summed over a batch's rows
      def build(loss, variables)
        pairs = TF.gradients(loss, variables, [@share], unconnected_gradients: "none").zip(variables).select(&:first)
        Training.refuse("the loss depends on no trainable weight, so there is nothing to train") if pairs.empty?
        return Operations.new(descend(pairs), nil) if accumulate == 1

        totals = pairs.map { |gradient, variable| [sum_for(variable).assign_add(gradient), variable] }
        step = descend(totals)
        cleared = TF.control_dependencies([step]) do
          pairs.map { |_, variable| sum_for(variable).then { |sum| sum.assign(TF.zeros(sum.shape, sum.dtype)) } }
        end
        Operations.new(TF.group(cleared), TF.group(totals.map(&:first)))
      end

      # @param share [Float] each row's part in the step
      def feed(feeds, share, factor)
        feeds[@share] = share
        feeds[@factor] = factor if @scheduled
        feeds
      end

      # They are zero between steps, so no checkpoint holds them.
      def sums = @sums.values

      private

      def sum_for(variable)
        @sums[variable.name] ||= TF.variable(TF.zeros(variable.shape, variable.dtype), name: "#{variable.name}/sum", trainable: false)
      end

      def descend(pairs)
        gradients = Distributed::Optimizer.new(@optimizer, reduction: :sum).combine(pairs).map(&:first)
        @clip_value&.then { |limit| gradients.map! { |gradient| TF.clip_by_value(gradient, -limit, limit) } }
        gradients, = TF.clip_by_global_norm(gradients, @clip_norm) if @clip_norm
        @optimizer.apply_gradients(gradients.zip(pairs.map(&:last)), global_step: @step)
      end
    end
  end
end
