# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A net with all that a trainer keeps for it: its settings, its {Workspace}, and a {Program} for each use and kind of input.
    class Network
      # A trace, and what its use adds. `classes` are the predicted ones.
      Program = Struct.new(:trace, :scoring, :update, :classes)
      # What a program is for: `:train`, `:test`, `:predict` or `:classify`. Training also depends on the other two.
      Use = Struct.new(:kind, :class_weights, :freezing)

      # Primes that keep the seeds of steps, batches and ranks apart. Resuming a checkpoint exactly depends on them.
      STEP_STRIDE = 1009
      BATCH_STRIDE = 65_537

      attr_reader :net, :objective, :optimization, :schema, :team, :workspace, :seed

      # Counts the steps of all its fits.
      attr_accessor :step

      def initialize(net, objective:, optimization:, schema:, seed:)
        @net = net
        @objective = objective
        @optimization = optimization
        @schema = schema
        @team = Team.new(Distributed.rank, Distributed.size)
        @seed_given = !seed.nil?
        @seed = team.gather(seed || Random.rand(1 << 31)).first
        @step = 0
        start_workspace({})
      end

      def seed_given? = @seed_given

      def seed=(seed)
        @seed = seed
        @seed_term = nil
      end

      def session = workspace.session

      def descent = workspace.descent

      def accumulator = workspace.accumulator

      # @return [Hash{String => Layers::Weight}] by path
      def weights = Layers::Tree.weights(net)

      # Snapshots, which cost nothing until a weight changes.
      def weight_values = weights.transform_values(&:value).compact

      # Declares the net's weights in its graph, and draws those that have no value.
      def adopt_weights = building { nil }

      # Takes a checkpoint's weights, inputs and classes: all of them, or if they do not fit, none.
      def restore(checkpoint, best:)
        schema.tentatively do
          if (saved_schema = checkpoint.record[:schema])
            example = schema.adopt(saved_schema).example
            Training.in_new_graph { Trace.new(net, example.columns, example.shapes, training: false) }
          end
          best_weights = best ? checkpoint.best_weights(self) : {}
          net.load_weights(best_weights.empty? ? checkpoint.weights(self) : best_weights)
          schema.confirm
        end
      end

      # What a step would be now. A learning rate that is built into the graph can only change with the graph.
      def training_use(class_weights)
        start_workspace(workspace.optimizer_state) unless descent.rate_builder.equal?(optimization.rate_builder)
        Use.new(:train, class_weights, Freezing.of(net))
      end

      # @param purpose [Use, Symbol]
      def program(purpose, table)
        use = purpose.is_a?(Symbol) ? Use.new(purpose) : purpose
        @programs[use].find { |known| known.trace.takes?(table) } || building { add_program(use, table) }
      end

      # As {#program}, after a check of the table's labels.
      def checked_program(use, table, place)
        program(use, table).tap { |own| own.scoring.check_labels(session, table, schema.classes, place) }
      end

      # @return [Accumulator::Finish]
      def finish(gatherings) = accumulator.finish(gatherings) { |builder| building(&builder) }

      # Makes the next run's random draws depend only on the seed, the step, the batch within the step, and the rank.
      def reseed(step, part)
        # The seed's term is a Bignum, which is slow to compute, so it is kept.
        @seed_term ||= seed * SEED_STRIDE * STEP_STRIDE * BATCH_STRIDE % (1 << 64)
        session.reseed(@seed_term + ((step * STEP_STRIDE + part) * BATCH_STRIDE + team.rank))
      end

      # Gives every rank the leader's variables.
      def synchronize(variables = workspace.variables)
        workspace.broadcast(variables) if team.size > 1
      end

      # Each rank moves its own averages, and the leader's count.
      def synchronize_statistics
        synchronize(workspace.weight_variables.values.reject(&:trainable?)) if team.size > 1
      end

      # Only the leader may have saved values for the optimizer's new variables.
      def synchronize_if_grown
        return if team.size == 1 || @synchronized == workspace.variables.size

        synchronize
        @synchronized = workspace.variables.size
      end

      private

      def start_workspace(optimizer_state)
        @workspace = Workspace.new(net, optimization, optimizer_state)
        @programs = Hash.new { |all, use| all[use] = [] }
        @shapes = {}
        @synchronized = nil
      end

      # A graph whose building was interrupted may have half of an optimizer, so it is replaced.
      def building(&)
        finished = false
        result = workspace.within(&)
        workspace.initialize_variables(seed)
        finished = true
        result
      ensure
        start_workspace(workspace.optimizer_state) unless finished
      end

      def add_program(use, table)
        program = Program.new(trace(use, table))
        case use.kind
        when :classify then program.classes = Prediction.classes(objective, program.trace.outputs)
        when :test then program.scoring = Scoring.new(objective, program.trace, team)
        when :train
          program.scoring = Scoring.new(objective, program.trace, team, class_weights: use.class_weights)
          program.update = Update.new(self, workspace, program.scoring)
        end
        @programs[use] << program
        program
      end

      # A length that has varied is left open if the net allows it, so that each new one needs no new trace.
      def trace(use, table)
        training = use.kind == :train
        key = [use.kind, table.columns, table.shapes.map(&:size)]
        open = table.shapes.zip(@shapes.fetch(key, [])).map { |shape, earlier| without_varied(shape, earlier) }
        begin
          Trace.new(net, table.columns, open, training:).tap { @shapes[key] = open }
        rescue
          raise if open == table.shapes

          Trace.new(net, table.columns, table.shapes, training:)
        end
      end

      def without_varied(shape, earlier)
        earlier ? shape.zip(earlier).map { |length, before| length if length == before } : shape
      end
    end
  end
end
