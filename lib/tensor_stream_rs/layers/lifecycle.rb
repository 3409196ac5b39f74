# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The state of a {Layer} that {Calling} and the trainer read and update: its own weights, whether it is frozen,
    # and whether it has been called. A subclass need not call `super` in `initialize`, so each has a default.
    # @api private
    module Lifecycle
      # @type instance: Layer

      # @return [Boolean, nil] what `trainable=` last set; nil if it has not reached this layer
      attr_reader :trainable_setting

      # @return [Hash{String => Weight}] by name, without those of the layers inside it
      def own_weights
        @own_weights ||= {}
      end

      # Freezes or thaws this layer, but not the layers inside it.
      def train_own(flag)
        @trainable_setting = flag
        own_weights.each_value { |weight| weight.trainable = flag }
      end

      def called? = @called || false

      # @return [Array<Loading>] the calls of `load_weights` that wait for its first call
      def waiting_loadings = @loadings || []

      # @return [Hash{Symbol => Boolean}, nil] whether each keyword of `call` is required; nil unless it takes
      #   only keywords
      def keywords
        parameters = Calling.own_call(self.class).parameters.reject { |_kind, name| name == :training }
        return if parameters.empty?
        return unless parameters.all? { |kind, _name| kind in :key | :keyreq }

        parameters.to_h { |kind, name| [_ = name, kind == :keyreq] }
      end

      # A layer may keep what `weight` gave it in an instance variable. That variable belongs to one graph,
      # so before each call it is replaced with the same weight's variable in the default graph.
      def rebind_variables
        instance_variables.each do |name|
          held = instance_variable_get(name)
          next unless held.is_a?(Weight::Variable)

          weight = Tree.weights(self).each_value.find { |own| own.source_of?(held) }
          instance_variable_set(name, weight.variable) if weight
        end
      end

      # Notes a finished call. The weights now exist, so the tensors that waited for them are loaded.
      def record_call(result)
        waiting_loadings.each { |loading| loading.apply(self) }
        @loadings = nil
        @called = true
        first_tensor = [result].flatten.grep(TensorStream::Tensor).first
        @output_shape = first_tensor&.shape&.shape
      end

      # Undoes its part in a first call that failed. Weights that have values stay.
      def undo_first_call
        own_weights.select! { |_name, weight| weight.value? }
        @called = false
      end
    end
  end
end
