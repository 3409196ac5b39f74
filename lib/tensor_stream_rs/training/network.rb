# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A net with all that a trainer keeps for it: its settings, its {Workspace}, and a {Program} for each use and
    # kind of input.
    class Network
      # The nodes for one {Use} and kind of input. `:test` has a `scoring`, `:train` has that and an `update`, and
      # `:classify` has the predicted `classes`.
      Program = Struct.new(:trace, :scoring, :update, :classes)
      # What a program is for. `kind` is `:train`, `:test`, `:predict` or `:classify`; only `:train` sets the others.
      Use = Struct.new(:kind, :class_weights, :freezing)

      # Primes that keep the seeds of steps, batches and ranks apart. Resuming a checkpoint exactly depends on them.
      STEP_STRIDE = 1009
      BATCH_STRIDE = 65_537

      attr_reader :net, :objective, :optimization, :schema, :team, :workspace, :seed

      # Counts the steps of all its fits.
      attr_accessor :step

      # @return [Bookmarks]
      attr_reader :bookmarks

      def initialize(net, objective:, optimization:, schema:, seed:)
        @net = net
        @objective = objective
        @optimization = optimization
        @schema = schema
        @team = Team.new(Distributed.rank, Distributed.size)
        @seed_given = !seed.nil?
        @seed = team.gather(seed || Random.rand(1 << 31)).first
        @step = 0
        @bookmarks = Bookmarks.new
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
      def restore(checkpoint, best:, strict:)
        schema.tentatively do
          if (saved_schema = checkpoint.record[:schema])
            example = schema.adopt(saved_schema).example
            Training.in_new_graph { Trace.new(net, example.columns, example.shapes, training: false) }
            check_same_net(checkpoint) if strict
          end
          best_weights = best ? checkpoint.best_weights(self) : {}
          net.load_weights(best_weights.empty? ? checkpoint.weights(self) : best_weights)
          schema.confirm
        end
      end

      # The {Use} of a training step, with the layers that are frozen now.
      def training_use(class_weights)
        # A lambda's learning rate is built into the graph, so another lambda needs another graph.
        start_workspace(workspace.optimizer_state) unless descent.rate_builder.equal?(optimization.rate_builder)
        Use.new(:train, class_weights, Freezing.of(net))
      end

      # Finds or builds the program that takes this table.
      # @param purpose [Use, Symbol]
      def program(purpose, table)
        use = purpose.is_a?(Symbol) ? Use.new(purpose) : purpose
        known = @programs[use].find { |candidate| candidate.trace.takes?(table) }
        known || building { add_program(use, table) }
      end

      # As {#program}, after a check of the table's labels.
      def checked_program(use, table, place)
        found = program(use, table)
        found.scoring.check_labels(session, table, schema.classes, place)
        found
      end

      # The op that ends an accumulated step of such batches.
      # @return [Accumulator::Finish]
      def finish(gatherings)
        accumulator.finish(gatherings) { |builder| building(&builder) }
      end

      # Makes the next run's random draws depend only on the seed, the step, the batch within the step, and the rank.
      def reseed(step, part)
        # The seed's term is a Bignum, which is slow to compute, so it is kept.
        seed_term = (@seed_term ||= seed * SEED_STRIDE * STEP_STRIDE * BATCH_STRIDE % (1 << 64))
        session.reseed(seed_term + ((step * STEP_STRIDE + part) * BATCH_STRIDE + team.rank))
      end

      # Gives every rank the leader's variables.
      def synchronize(variables = workspace.variables)
        workspace.broadcast(variables) if team.size > 1
      end

      # Each rank updates its own moving averages, and the leader's are the ones that are kept.
      def synchronize_statistics
        synchronize(workspace.weight_variables.values.reject(&:trainable?)) if team.size > 1
      end

      # Synchronizes if the graph has new variables, since only the leader has a checkpoint's values for them.
      def synchronize_if_grown
        return if team.size == 1 || @synchronized == workspace.variables.size

        synchronize
        @synchronized = workspace.variables.size
      end

      private

      # Weights that do not fit are left for `load_weights`, which names them.
      def check_same_net(checkpoint)
        saved = checkpoint.record[:inference]
        return unless saved && checkpoint.weights(self).transform_values(&:shape) == weights.transform_values(&:shape)

        signature = Signature.parse(checkpoint.record.fetch(:schema).fetch(:inputs))
        return unless Run.differs?(saved, Run.inference_digest(net, signature))

        folder = File.dirname(checkpoint.path)
        Training.refuse("the checkpoint in #{folder} is of another net: the weights fit, but the operations or their " \
          "settings differ. To take the weights on purpose, call restore(#{folder.inspect}, strict: false).")
      end

      def start_workspace(optimizer_state)
        @workspace = Workspace.new(net, optimization, optimizer_state)
        @programs = Hash.new { |all, use| all[use] = [] }
        @shapes = {}
        @synchronized = nil
      end

      # Builds in the workspace, and initializes the new variables. A graph whose building was interrupted may have
      # half of an optimizer, so it is replaced.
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
        when :classify then program.classes = Prediction.classes(objective, program.trace)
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
        earlier_shapes = @shapes.fetch(key, [])
        open_shapes = table.shapes.zip(earlier_shapes).map { |shape, earlier| without_varied(shape, earlier) }
        begin
          traced = Trace.new(net, table.columns, open_shapes, training:)
          @shapes[key] = open_shapes
          traced
        rescue
          raise if open_shapes == table.shapes

          # The net needs to know its lengths.
          Trace.new(net, table.columns, table.shapes, training:)
        end
      end

      # The shape, with nil for each length that was different before.
      def without_varied(shape, earlier)
        return shape unless earlier

        shape.zip(earlier).map { |length, before| length if length == before }
      end
    end
  end
end
