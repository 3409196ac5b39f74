# frozen_string_literal: true

require_relative "tensor_board"
%w[
  team background freezing trace
  data/table data/row_lengths data/intake data/integer_division data/input_types data/signature data/schema
  data/batch data/rows data/stream data/sources data/pass data/row_pass data/fingerprint data/cursor data/bookmarks
  scoring/losses scoring/last_activation scoring/outputs scoring/weighting scoring/share scoring/lambda_call
  scoring/scored scoring/metric scoring/confusion scoring/ranking scoring/metrics scoring/head scoring/objective
  scoring/scoring scoring/tally
  stepping/schedule stepping/optimization stepping/descent stepping/accumulator stepping/update stepping/stepper
  workspace network evaluation prediction export early_stopping best_epoch
  checkpoints/schedule_log checkpoints/progress checkpoints/graph_digest checkpoints/run checkpoints/lineage
  checkpoints/checkpoint checkpoints/first_checkpoint checkpoints/journal checkpoints/folder checkpoints
  reporter fit
].each do |file|
  require_relative "training/#{file}"
end

module TensorStreamRs
  # Trains, evaluates and exports a {Layers::Layer}, in a graph of its own with TensorFlow's numerics.
  #
  # Data is `x` and `y`, each an Array, a {Tensor}, a Numo array or a Hash of them. In their place may stand any
  # Enumerable of `[x, y]` or `[x, y, sample_weights]` batches, or a lambda that makes one from a Random.
  class Trainer
    FORMS = {nil => :to_a, :tensor => :itself, :numo => :to_numo}.freeze
    private_constant :FORMS

    # @param net [Layers::Layer]
    # @param loss [Symbol, #call, Hash] a built-in loss, a lambda of the labels and the outputs, or a Hash with one for
    #   each output
    # @param optimizer [TensorStream::Train::Optimizer]
    # @param metrics [Array<Symbol, Hash>, Hash] built-in ones, and Hashes of names and lambdas; or such a list for each
    #   output
    # @param seed [Integer, nil] decides the first weights, the shuffling and every random op
    # @param schedule [Symbol, #call, nil] `:cosine`, `:linear`, or a lambda of the step and the number of steps, that
    #   gives a factor of the learning rate
    # @param warmup [Integer, Float] the steps, or the share of them, over which the rate rises from zero
    # @param clip_norm [Numeric, nil] the largest norm of all gradients together
    # @param clip_value [Numeric, nil] the largest magnitude of any gradient's element
    # @param accumulate [Integer] how many batches make one step
    # @param loss_weights [Hash, nil] the factor of each output's loss, 1 by default
    # @param ignore_label [Numeric, Hash, nil] a label that no loss or metric counts, such as -100 or NaN; or one for
    #   each output
    # @param classes [Array<String>, Array<Symbol>, Hash, nil] the labels in the order of the net's scores; by default
    #   those of `y`, sorted
    # @param pad [Boolean, nil] whether rows of unequal lengths are padded with zeros; by default ids are, for a net
    #   with `mask_zero:`
    def initialize(net, loss:, optimizer: TensorStream::Train::AdamOptimizer.new, metrics: [], seed: nil,
      schedule: nil, warmup: 0, clip_norm: nil, clip_value: nil, accumulate: 1, loss_weights: nil, ignore_label: nil,
      classes: nil, pad: nil)
      Training.refuse("a Trainer needs a layer, not #{net.inspect[0, 60]}") unless net.is_a?(Layers::Layer)
      Training.refuse("seed must be an Integer, not #{seed.inspect}") unless seed in Integer | nil

      objective = Training::Objective.new(loss, metrics:, loss_weights:, ignore_label:)
      rate_schedule = Training::Schedule.new(schedule, warmup)
      optimization = Training::Optimization.new(
        optimizer, schedule: rate_schedule, clip_norm:, clip_value:, accumulate:
      )
      schema = Training::Schema.new(net, classes)
      objective.check_class_names(schema.classes)
      @network = Training::Network.new(net, objective:, optimization:, schema:, seed:)
      @sources = Training::Sources.new(Training::Intake.new(net, pad), schema, @network.team)
    end

    # @return [Layers::Layer]
    def net = @network.net

    # @return [Array, Hash, nil] the labels in the order of the net's scores, or such a list for each output; nil if
    #   labels are numbers
    def classes
      names = @network.schema.classes
      by_output = @network.objective.heads.to_h { |head| [head.key, names[head.key.to_s]] }.compact
      return if by_output.empty?

      by_output.fetch(nil, by_output) # The key is nil if the net has one output.
    end

    # @param epochs [Integer] with `checkpoints:`, those of earlier runs count too
    # @param batch_size [Integer, nil] 32 by default; batches that you make have their own
    # @param steps_per_epoch [Integer, nil] each epoch goes on in the data where the last one ended, in an earlier fit
    #   too, and starts over at its end
    # @param validation [Float, Array, Enumerable, nil] a share of the rows, `[x, y]`, `[x, y, sample_weights]`, or
    #   batches in anything but an Array
    # @param sample_weights [Array, Tensor, Hash, nil] one for each row or each label, or such weights for each output
    # @param class_weights [Hash, Array<Numeric>, nil] scales each class's training loss; or such weights for each
    #   output
    # @param early_stopping [Integer, Hash, nil] the patience in epochs, or `{patience:, monitor:, min_delta:, mode:}`;
    #   the best weights are kept
    # @param checkpoints [String, Pathname, nil] a folder to save to after each epoch, and to resume the same run from
    # @param checkpoint_every [Integer, nil] also save after every so many steps
    # @param keep [Integer] how many checkpoints stay
    # @param tensorboard [String, Pathname, nil] a folder for the curves
    # @yieldparam epoch [Integer] counted from 1
    # @yieldparam scores [Hash{Symbol => Float}]
    # @yieldreturn [Object] `:stop` ends the fit
    # @return [Array<Hash{Symbol => Numeric}>] each epoch's number and scores; those of the validation start with `val_`
    # @raise [TensorStream::ValueError] before the first step, for bad input or the checkpoints of another run; and in
    #   place of a step whose loss or gradient is not finite
    def fit(x, y = nil, epochs: 1, batch_size: nil, shuffle: true, steps_per_epoch: nil, validation: nil,
      sample_weights: nil, class_weights: nil, early_stopping: nil, checkpoints: nil, checkpoint_every: nil, keep: 3,
      tensorboard: nil, verbose: true, &block)
      Training.refuse("checkpoint_every needs checkpoints:") if checkpoint_every && !checkpoints

      options = Training::Fit::Options.new(epochs: Training.count(epochs, "epochs"), class_weights:)
      options.steps_per_epoch = Training.count(steps_per_epoch, "steps_per_epoch") if steps_per_epoch
      if early_stopping
        options.stopping = Training::EarlyStopping.new(early_stopping, @network.objective, validation ? true : false)
      end
      if checkpoints
        options.checkpoints = Training::Checkpoints.new(checkpoints, @network, every: checkpoint_every, keep:)
      end
      options.reporter = reporter(verbose, tensorboard)

      @network.adopt_weights
      @network.schema.tentatively do
        all = @sources.training(x, y, sample_weights, batch_size:, shuffle:, endless: !steps_per_epoch.nil?)
        data, held_out = @sources.with_validation(all, validation, batch_size)
        options.validation = Training::Evaluation.new(@network, held_out, "the validation's ") if held_out
        Training::Fit.new(@network, data, options).run(&block)
      end
    end

    # @param sample_weights [Array, Tensor, Hash, nil] as for {#fit}
    # @return [Hash{Symbol => Float}] the loss and the metrics, over all rows
    # @raise [TensorStream::ValueError] if the loss is not finite
    def evaluate(x, y = nil, batch_size: nil, sample_weights: nil)
      Training::Evaluation.new(@network, @sources.scoring(x, y, sample_weights, batch_size:)).scores
    end

    # @param x [Array, Tensor, Numo::NArray, Hash, Enumerable] any other Enumerable gives batches of inputs
    # @param as [Symbol, nil] `:tensor` or `:numo`, in place of nested Arrays
    # @return [Object] the net's outputs, a row for each of `x`
    def predict(x, batch_size: nil, as: nil)
      form = FORMS.fetch(as) { Training.refuse("as: must be :tensor or :numo, not #{as.inspect}") }
      outputs = Training::Prediction.new(@network, @sources.unlabelled(x, batch_size:)).outputs
      Training.each_part(outputs) { |part| part.public_send(form) }
    end

    # @param x [Object] as for {#predict}
    # @return [Array, Hash] the likeliest label for each row: one of {#classes}, or else a number. Several outputs give
    #   a Hash. Ragged rows get no labels for their padding.
    def classify(x, batch_size: nil)
      Training::Prediction.new(@network, @sources.unlabelled(x, batch_size:, lengths: true)).labels
    end

    # Gives the net the weights of a fit's latest checkpoint, and the trainer its inputs and classes. It needs no data.
    # @param checkpoints [String, Pathname] the folder that {#fit} was given
    # @param best [Boolean] take the weights of the best epoch, and not the last ones. That is early stopping's, or
    #   else the one with the lowest `val_loss`; a fit with neither has only its last.
    # @param strict [Boolean] raise if the net computes something else than the one that was saved
    # @return [self]
    def restore(checkpoints, best: true, strict: true)
      folder = Training::Folder.new(checkpoints)
      saved = folder.latest if File.directory?(folder.path)
      Training.refuse("there is no checkpoint in #{folder.path}") unless saved

      @network.restore(saved, best:, strict:)
      self
    end

    # Writes the net as an ONNX model. Its input is "input" and its output "output", or else the keys of their Hashes.
    # It takes every length that the net does. Any {#classes} are in its metadata, as JSON.
    # @param example [Object, nil] inputs as for {#predict}, if the trainer has seen none yet
    # @return [void]
    def export(path, example: nil, metadata: {})
      signature = example ? Training::Signature.of(@sources.inputs(example)) : @network.schema.signature
      Training.refuse("the trainer has seen no data, so export needs example:") unless signature

      metadata = with_classes(metadata)
      @network.team.from_leader { Training::Export.new(@network, signature).write(path, metadata) }
      nil
    end

    # @return [String]
    def inspect = "#<#{self.class} of #{net.inspect}>"

    private

    # Under mpirun only the leader prints and writes curves.
    def reporter(verbose, tensorboard)
      return Training::Reporter.new(verbose: false, tensorboard: nil) unless @network.team.leader?

      Training::Reporter.new(verbose:, tensorboard:)
    end

    # Metadata that is not a Hash is left for the exporter to refuse.
    def with_classes(metadata)
      return metadata unless classes && metadata.is_a?(Hash)
      return metadata if Training.lookup(metadata, :classes)

      metadata.merge("classes" => JSON.generate(classes))
    end
  end
end
