# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Describes a run: everything that decides its result, except how long it goes on. A description is a Hash. Its
    # keys are the words that an error uses for each setting, and its values are the settings or digests of them.
    class Run
      DIGEST = "digest "
      # Another version of the gem may build other nodes for the same net, so these digests hold only within one.
      GRAPH_DIGEST = "graph "

      class << self
        def digest(value) = DIGEST + Training.digest(value)

        # @return [Array<String>] how a saved description differs from the present one
        def differences(saved, present)
          changed = present.select { |name, value| saved.key?(name) && differs?(saved[name], value) }
          # Other data or settings build other nodes too, and are the better thing to name.
          plain = changed.reject { |_, value| graph_digest?(value) }
          named = plain.empty? ? changed : plain
          named.map { |name, value| describe_change(name, saved[name], value) }
        end

        def differs?(saved, present)
          return false if saved == present
          return true unless graph_digest?(saved) && graph_digest?(present)

          version_of(saved) == version_of(present)
        end

        def describe_loss(head)
          words = [head.key, head.loss.is_a?(Symbol) ? head.loss : "a lambda"] #: Array[key]
          words << "times #{head.weight}" if head.weight != 1
          words << "ignoring #{head.ignore_label}" if head.ignore_label
          words.compact.join(" ")
        end

        # Identifies what a built net computes outside training. Its weights are declared beforehand, so neither their
        # initializers nor their freezing count.
        def inference_digest(net, signature)
          columns = signature.inputs.map(&:column)
          shapes = signature.inputs.map(&:shape)
          Training.in_new_graph do
            variables = Layers::Tree.weights(net).transform_values(&:variable)
            digest = GraphDigest.of(variables) { Trace.new(net, columns, shapes, training: false) }
            "#{GRAPH_DIGEST}#{VERSION} #{digest}"
          end
        end

        private

        def graph_digest?(value) = value.to_s.start_with?(GRAPH_DIGEST)

        # A graph digest reads "graph VERSION CHECKSUM".
        def version_of(graph_digest) = graph_digest.to_s.split[1]

        def describe_change(name, saved, present)
          return "the #{name}" if present.to_s.start_with?(DIGEST, GRAPH_DIGEST)

          "the #{name} (#{saved.inspect} then, #{present.inspect} now)"
        end
      end

      # @param settings [Hash{String => Object}] the description of the data and of the fit's options
      # @param sample [Table] shows the data's columns and shapes
      def initialize(network, settings, sample, class_weights)
        @network = network
        @settings = settings
        @columns = sample.columns
        @shapes = sample.shapes
        @class_weights = class_weights
        @graph_digests = {}
      end

      # As it is now: a fit's block may freeze layers, or set the learning rate.
      def description
        objective = @network.objective
        freezing = Freezing.of(@network.net)
        rate_builder = @network.optimization.rate_builder
        described = {
          "net's layers" => Run.digest(@network.weights.map { |path, weight| [path, weight.shape] }.sort),
          "frozen layers" => Run.digest(freezing.weights),
          "loss" => objective.heads_with_losses.map { |head| Run.describe_loss(head) }.join(", "),
          "scores" => objective.names.join(", "),
          "classes" => Run.digest(@network.schema.classes),
          "class_weights" => Run.digest(@class_weights.transform_values(&:sort)),
          **@network.optimization.identity,
          **@settings,
          **(@graph_digests[[freezing, rate_builder]] ||= graph_digests(rate_builder))
        }
        # The round trip makes it comparable with a description that was read from a file.
        JSON.parse(JSON.generate(described, allow_nan: true), allow_nan: true)
      end

      # What `restore` compares, as it has no data and no loss to go by.
      def inference_digest
        signature = @network.schema.signature
        @inference_digest ||= signature && Run.inference_digest(@network.net, signature)
      end

      private

      # Lambdas and custom layers are identified by the nodes that they build, in a graph made for the purpose.
      def graph_digests(rate_builder)
        Training.in_new_graph do
          traces = []
          net = GraphDigest.of do
            traces << Trace.new(@network.net, @columns, @shapes, training: true)
            traces << Trace.new(@network.net, @columns, @shapes, training: false)
          end
          loss = GraphDigest.of do
            Scoring.new(@network.objective, traces.fetch(0), Team::SOLO, class_weights: @class_weights)
          end
          TF.train.get_or_create_global_step # The rate's lambda may read it.
          rate = GraphDigest.of { TF.convert_to_tensor(rate_builder&.call || 0.0) }

          digests = {
            "net's operations or their settings" => net,
            "lambda of a loss or a metric" => loss,
            "learning rate's lambda" => rate
          }
          digests.transform_values { |digest| "#{GRAPH_DIGEST}#{VERSION} #{digest}" }
        end
      end
    end
  end
end
