# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A trainer's graph and session, with a {Trace} for each use and each kind of input.
    class Network
      attr_reader :net, :objective, :update, :team, :session
      attr_accessor :seed, :step

      def initialize(net, objective, update, seed)
        @net, @objective, @update, @team = net, objective, update, Team.new(Distributed.rank, Distributed.size)
        @seed, @step = team.gather(seed || Random.rand(1 << 31)).first, 0
        @graph = TF.graph.tap { |own| own.numerics = :tensorflow }
        @session = TensorStream::Session.new(:rust_evaluator)
        @traces, @shapes, @ops = Hash.new { |all, use| all[use] = [] }, {}, {}.compare_by_identity
        within { update.start }
      end

      # Builds in its graph.
      def within
        results = []
        @graph.as_default { results << yield }
        results.fetch(0)
      end

      # Declares the net's weights in this graph.
      def adopt_weights
        within { Layers::Tree.weights(net).each_value(&:variable) }
        initialize_variables
      end

      # A key for {#trace}, as freezing a layer changes what a step does.
      def training_use(class_weights) = [Layers::Tree.layers(net).values.map(&:trainable?), class_weights]

      # @param use [:test, :predict, Array]
      def trace(use, table)
        @traces[use].find { |known| known.takes?(table) } || build(use, table).tap { |built| @traces[use] << built }
      end

      def ops(trace) = @ops.fetch(trace)

      # Makes the next run's random draws depend only on the seed, these numbers and the rank.
      def reseed(step, part) = session.reseed(((seed * SEED_STRIDE + step) * 1009 + part) * 65_537 + team.rank)

      def variables = @graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)

      def evaluate(data, place = "y")
        adopt_weights
        data.whole&.then { |table| check(table, :test, place) }
        tally = Tally.new
        data.each(seed) do |batch|
          test = data.whole ? trace(:test, batch.table) : check(batch.table, :test, "a batch of #{place}")
          figures = session.run(test.figures, feed_dict: test.feeds(batch.table))
          tally.add(figures) if batch.rows.positive?
        end
        objective.scores(tally.over(team))
      end

      def check(table, use, place) = trace(use, table).tap { |own| own.check_labels(session, table, place) }

      def predict(data)
        adopt_weights
        parts = data.each(seed).map do |batch|
          own = trace(:predict, batch.table)
          session.run([own.outputs], feed_dict: own.feeds(batch.table), as: :tensor).first
        end
        first = parts.fetch(0)
        return join(parts) if first.is_a?(Tensor)

        first.is_a?(Hash) ? first.keys.to_h { |key| [key, join(parts.map { |part| part[key] })] } : parts.transpose.map { |list| join(list) }
      end

      # The inputs and outputs of a model file, by name.
      def ports(example)
        adopt_weights
        own = trace(:predict, example || @example || Training.refuse("the trainer has seen no data, so export needs example:"))
        [named("input", own.side(:x)), named("output", own.outputs)]
      end

      private

      def named(name, value)
        return value.each_with_index.to_h { |part, at| ["#{name}_#{at}", part] } if value.is_a?(Array)

        value.is_a?(Hash) ? value.transform_keys(&:to_s) : {name => value}
      end

      def join(parts)
        row = parts.fetch(0).shape.drop(1)
        unless parts.all? { |part| part.shape.drop(1) == row }
          Training.refuse("the batches' outputs have different shapes, so predict each batch alone")
        end
        Tensor.from_binary(parts.map(&:to_binary).join, shape: [parts.sum { |part| part.shape.fetch(0) }, *row], dtype: parts.fetch(0).dtype)
      end

      def build(use, table)
        built = within { call_net(table, use.is_a?(Array)) }
        within do
          built.score(objective, (use[1] if use.is_a?(Array))) unless use == :predict
          @ops[built] = update.build(built.loss, net.trainable_variables) if use.is_a?(Array)
        end
        @example = table.inputs[0...1]
        initialize_variables
        built
      end

      # A length that has varied is left open if the net allows it, so that each new one needs no new trace.
      def call_net(table, training)
        exact = table.tensors.map { |tensor| tensor.shape.drop(1) }
        open = table.columns.each_with_index.map { |column, at| widened(column, exact[at]) }
        built = begin
          guarded { Trace.new(net, table, open, training) }
        rescue TensorStream::ValueError
          (open == exact) ? raise : (return guarded { Trace.new(net, table, exact, training) })
        end
        table.columns.each_with_index { |column, at| @shapes[[column, open[at].size]] = open[at] }
        built
      end

      def widened(column, shape) = @shapes.fetch([column, shape.size], shape).zip(shape).map { |seen, now| now if seen == now }

      def guarded
        before = variables.size
        yield.tap do
          stray = variables.drop(before).map(&:name) - net.variables.map(&:name)
          Training.refuse("the net makes the variable #{stray.first} on every call; make it with weight") if stray.any?
        end
      end

      def initialize_variables
        fresh = variables.reject(&:initialized?)
        return if fresh.empty?

        session.reseed(seed * SEED_STRIDE - net.variables.count(&:initialized?) - 1)
        undrawn = Layers::Tree.weights(net).values.reject(&:value?)
        within { session.run(TF.variables_initializer(fresh)) }
        undrawn.each { |weight| weight.settle(Layers::Weight::DRAWN) }
      end
    end
  end
end
