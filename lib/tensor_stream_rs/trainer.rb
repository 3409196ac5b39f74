# frozen_string_literal: true

require_relative "tensor_board"
%w[
  team table batches read_ahead losses scored metrics objective tally trace update network schedule early_stopping progress
  checkpoints reporter fit
].each do |file|
  require_relative "training/#{file}"
end

module TensorStreamRs
  # Trains, evaluates and exports a {Layers::Layer}, in a graph of its own with TensorFlow's numerics.
  #
  # Data is `x` and `y`, each an Array, a {Tensor}, a Numo array or a Hash of them. In their place may stand any Enumerable
  # of `[x, y]` batches, or a lambda that makes one from a Random.
  class Trainer
    # @param net [Layers::Layer]
    # @param loss [Symbol, #call] one of the built-in losses, or a lambda of the labels and the outputs
    # @param optimizer [TensorStream::Train::Optimizer]
    # @param metrics [Array<Symbol, Hash>, Hash] built-in ones, and Hashes of names and lambdas
    # @param seed [Integer, nil] decides the first weights, the shuffling and every random op
    # @param schedule [Symbol, #call, nil] `:cosine`, `:linear`, or a lambda of the step and the number of steps, that gives a factor of the learning rate
    # @param warmup [Integer, Float] the steps, or the share of them, over which the rate rises from zero
    # @param clip_norm [Numeric, nil] the largest norm of all gradients together
    # @param clip_value [Numeric, nil] the largest magnitude of any gradient's element
    # @param accumulate [Integer] how many batches make one step
    def initialize(net, loss:, optimizer: TensorStream::Train::AdamOptimizer.new, metrics: [], seed: nil, schedule: nil, warmup: 0,
      clip_norm: nil, clip_value: nil, accumulate: 1)
      Training.refuse("a Trainer needs a layer, not #{net.inspect[0, 60]}") unless net.is_a?(Layers::Layer)
      Training.refuse("seed must be an Integer, not #{seed.inspect}") unless seed in Integer | nil
      @schedule = Training::Schedule.new(schedule, warmup)
      update = Training::Update.new(optimizer, clip_norm:, clip_value:, accumulate:, scheduled: @schedule.varies?)
      @network = Training::Network.new(net, Training::Objective.new(loss, metrics), update, seed)
    end

    # @return [Layers::Layer]
    def net = @network.net

    # @param epochs [Integer] with `checkpoints:`, those of earlier runs count too
    # @param batch_size [Integer, nil] 32 by default; batches that you make have their own
    # @param steps_per_epoch [Integer, nil] for an endless Enumerable, or for a schedule over one of unknown size
    # @param validation [Array, Enumerable, nil] `[x, y]`, or batches in anything but an Array
    # @param class_weights [Hash{Integer => Numeric}, Array<Numeric>, nil] scales each class's training loss
    # @param early_stopping [Integer, Hash, nil] the patience in epochs, or `{patience:, monitor:, min_delta:, mode:}`; the best weights are kept
    # @param checkpoints [String, Pathname, nil] a folder to save to after each epoch, and to resume from
    # @param checkpoint_every [Integer, nil] also save after every so many steps
    # @param keep [Integer] how many checkpoints stay
    # @param tensorboard [String, Pathname, nil] a folder for the curves
    # @yieldparam epoch [Integer] counted from 1
    # @yieldparam scores [Hash{Symbol => Float}]
    # @yieldreturn [Object] `:stop` ends the fit
    # @return [Array<Hash{Symbol => Numeric}>] each epoch's number and scores; those of the validation start with `val_`
    # @raise [TensorStream::ValueError] for bad input, before the first step, and for a loss that is not finite
    def fit(x, y = nil, epochs: 1, batch_size: nil, shuffle: true, steps_per_epoch: nil, validation: nil, class_weights: nil, early_stopping: nil,
      checkpoints: nil, checkpoint_every: nil, keep: 3, tensorboard: nil, verbose: true, &block)
      limit = steps_per_epoch && Training.count(steps_per_epoch, "steps_per_epoch") * @network.update.accumulate
      data = Training::Batches.labelled(x, y, @network.team, batch_size:, shuffle:, limit:)
      Training::Fit.new(
        @network, data, epochs: Training.count(epochs, "epochs"), schedule: @schedule, class_weights:,
        validation: validation && Training::Batches.validation(validation, @network.team, batch_size),
        stopping: early_stopping && Training::EarlyStopping.new(early_stopping, @network.objective.names, !validation.nil?),
        checkpoints: Training::Checkpoints.new(checkpoints, @network, every: checkpoint_every, keep:),
        reporter: Training::Reporter.new(verbose: verbose && @network.team.leader?, tensorboard: (tensorboard if @network.team.leader?))
      ).run(&block)
    end

    # @return [Hash{Symbol => Float}] the loss and the metrics, over all rows
    def evaluate(x, y = nil, batch_size: nil)
      @network.evaluate(Training::Batches.labelled(x, y, @network.team, batch_size:, default_size: 256))
    end

    # @param x [Array, Tensor, Numo::NArray, Hash, Enumerable] any other Enumerable gives batches of inputs
    # @param as [Symbol, nil] `:tensor` or `:numo`, in place of nested Arrays
    # @return [Object] the net's outputs, a row for each of `x`
    def predict(x, batch_size: nil, as: nil)
      form = {nil => :to_a, :tensor => :itself, :numo => :to_numo}.fetch(as) do
        Training.refuse("as: must be :tensor or :numo, not #{as.inspect}")
      end
      Training.each_part(@network.predict(Training::Batches.unlabelled(x, batch_size))) { |part| part.public_send(form) }
    end

    # Writes the net as an ONNX model. Its input is "input" and its output "output", or else the keys of their Hashes.
    # @param example [Object, nil] inputs as for {#predict}, if the trainer has seen none yet
    # @return [void]
    def export(path, example: nil, metadata: {})
      inputs, outputs = @network.ports(example && Training::Table.from(example))
      TensorStreamRs.export_onnx(path, inputs:, outputs:, metadata:) if @network.team.leader?
    end

    # @return [String]
    def inspect = "#<#{self.class} of #{net.inspect}>"
  end
end
