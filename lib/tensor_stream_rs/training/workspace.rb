# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A trainer's graph and session, and the optimizer's state in them.
    class Workspace
      # A slot is an optimizer's variable for one weight. It is named for that weight's op, whose number depends on
      # what else the graph has.
      SLOT_NAME = %r{\A(?<op>.*variable_v2(?:_\d+)?)/(?<slot>.+)\z}

      attr_reader :session, :descent, :accumulator

      # @param optimizer_state [Hash{String => Tensor}] as {#optimizer_state} gives it
      def initialize(net, optimization, optimizer_state)
        @net = net
        @graph = TF.graph
        @graph.numerics = :tensorflow
        @session = Training.new_session
        @descent = within { Descent.new(optimization) }
        @accumulator = Accumulator.new(descent)
        # Saved state whose variables are not in this graph yet.
        @dormant = optimizer_state
        @broadcasts = {}
        @nan_checks = {}
      end

      # Builds in its graph.
      def within = @graph.as_default { return yield }

      def variables = @graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)

      # @return [Hash{String => TensorStream::Variable}] by path; those that are not in this graph yet are declared
      def weight_variables
        within { Layers::Tree.weights(@net).transform_values(&:variable) }
      end

      # The optimizer's variables, under names that are the same in every graph.
      def optimizer_variables
        weights = weight_variables
        paths_by_op = weights.to_h { |path, variable| [variable.op.name, path] }
        other_names = [*weights.values, *accumulator.variables].to_set(&:name)
        own = variables.reject { |variable| other_names.include?(variable.name) }
        own.to_h { |variable| [portable_name(variable, paths_by_op), variable] }
      end

      # It includes state that waits for its variables, such as that of a layer which is frozen for now.
      def optimizer_state
        live = optimizer_variables.select { |_, variable| variable.initialized? }
        live.empty? ? @dormant : @dormant.merge(session.run(live, as: :tensor))
      end

      # Variables that `state` lacks start afresh.
      def optimizer_state=(state)
        @dormant = state
        give_first_values(optimizer_variables.values)
      end

      # Gives every new variable its first value.
      # @param seed [Integer] decides the weights that are drawn
      def initialize_variables(seed)
        weights = Layers::Tree.weights(@net).values
        weight_variables # Declares those that are new.
        fresh = variables.reject(&:initialized?)
        return if fresh.empty?

        undrawn = weights.reject(&:value?)
        # Layers that are built later must not repeat the draws of earlier ones.
        drawn_count = weights.size - undrawn.size
        session.reseed(seed * SEED_STRIDE - drawn_count - 1)
        give_first_values(fresh)
        undrawn.each { |weight| weight.settle(Layers::Weight::DRAWN) }
      end

      # @return [String, nil] the path of a trainable weight that holds a NaN
      def first_nan_weight
        trainable = weight_variables.select { |_, variable| variable.trainable? }
        checks = trainable.transform_values do |variable|
          @nan_checks[variable.name] ||= within { TF.is_nan(TF.reduce_sum(variable)) }
        end
        session.run(checks).key(true) unless checks.empty?
      end

      # Gives the variables the leader's values.
      def broadcast(chosen)
        return if chosen.empty?

        op = @broadcasts[chosen.map(&:name)] ||= within { Distributed.broadcast_variables(chosen) }
        session.run(op)
      end

      private

      # Loads the variables that have saved state, and initializes the rest.
      def give_first_values(chosen)
        names = chosen.to_set(&:name)
        saved = optimizer_variables.select { |key, variable| @dormant.key?(key) && names.include?(variable.name) }
        saved.each { |key, variable| variable.load(@dormant.fetch(key)) }
        @dormant = @dormant.except(*saved.keys)

        loaded_names = saved.values.to_set(&:name)
        rest = chosen.reject { |variable| loaded_names.include?(variable.name) }
        within { session.run(TF.variables_initializer(rest)) } if rest.any?
      end

      # A slot is renamed for the path of its weight. Other variables, such as the global step, keep their names.
      def portable_name(variable, paths_by_op)
        parts = SLOT_NAME.match(variable.name)
        return variable.name unless parts

        path = paths_by_op[parts[:op]]
        path ? "optimizer/#{path}/#{parts[:slot]}" : variable.name
      end
    end
  end
end
