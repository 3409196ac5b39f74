# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a training program that is changed and run again" do
  include_context "with trainers"

  def classifier(net = dense(2), **options) = trainer(net, :sparse_cross_entropy, **options)

  describe "in two stages" do
    def second_stage(own) = fit(own, x.first(8), sides.first(8), checkpoints: scratch("second"))

    def stages(labels = sides, seed: 1, **options)
      own = classifier(seed:)
      fit(own, x, labels, **options)
      second_stage(own)
    end

    def other_weights = refusal("began from other weights")

    it "resumes the second if the first is as it was" do
      history = stages(epochs: 2, checkpoints: scratch("first"))

      expect(stages(epochs: 2, checkpoints: scratch("first"))).to eq(history)
    end

    it "refuses the second's checkpoint after the first has gone on for longer" do
      stages(epochs: 1, checkpoints: scratch("first"))

      expect { stages(epochs: 3, checkpoints: scratch("first")) }.to other_weights
    end

    {"a seed" => 1, "no seed" => nil}.each do |kind, seed|
      context "with #{kind}, and no checkpoints for the first" do
        let!(:history) { stages(seed:) }

        it "resumes if the first is as it was" do
          expect(stages(seed:)).to eq(history)
        end

        it "refuses if it is longer" do
          expect { stages(seed:, epochs: 5) }.to other_weights
        end

        it "refuses if it has other labels" do
          expect { stages(sides.reverse, seed:) }.to other_weights
        end
      end
    end

    it "refuses if another trainer has trained the net for longer" do
      program = lambda do |epochs|
        net = dense(2)
        fit(classifier(net), x, sides, epochs:)
        second_stage(classifier(net))
      end
      program.call(1)

      expect { program.call(5) }.to other_weights
    end

    it "refuses if a hand-built graph has given the net other weights" do
      program = lambda do |bias|
        net = dense(2, initializer: tf.ones_initializer)
        net.call([[0.0, 0.0]])
        tf.global_variables_initializer.run
        net.variables.last.assign([bias, 0.0]).eval
        second_stage(classifier(net))
      end
      program.call(1.0)

      expect { program.call(2.0) }.to other_weights
    end
  end

  it "refuses fewer epochs than the checkpoint has done" do
    fit(classifier, x, sides, epochs: 5, checkpoints: folder)

    expect { fit(classifier, x, sides, epochs: 2, checkpoints: folder) }.to refusal("has reached epoch 5", "epochs: 2")
  end

  describe "with restore" do
    def net(activation, **options)
      sequential(dense(4, **options), layers::BatchNorm.new, activation, layers::Dropout.new(0.5), dense(2))
    end

    let(:first) { classifier(net(:relu)) }

    before { fit(first, x, sides, checkpoints: folder) }

    it "refuses a net with another activation" do
      expect { classifier(net(:tanh)).restore(folder) }.to refusal("is of another net", "strict: false")
    end

    it "gives that net the weights on purpose" do
      other = classifier(net(:tanh)).restore(folder, strict: false)

      expect(values_of(other.net)).to eq(values_of(first.net))
    end

    it "takes the same net, though it is frozen and has another initializer" do
      same = net(:relu, initializer: tf.zeros_initializer)
      same.trainable = false

      expect(classifier(same).restore(folder).predict(x)).to eq(first.predict(x))
    end
  end

  describe "with validation and no early stopping" do
    # Each step of 0.1 on the mean absolute error moves the bias to 0.1, 0.2, 0.3 and so on. The validation wants 0.2.
    def climber = trainer(dense(1), :mae, optimizer: sgd(0.1))

    def climb(own, epochs) = fit(own, [[0.0]], [1.0], epochs:, validation: [[[0.0]], [0.2]], checkpoints: folder)

    it "ends on its last weights" do
      own = climber
      climb(own, 6)

      expect(own.predict([[0.0]])).to be_near([[0.6]])
    end

    it "restores those of the lowest val_loss, across a resume too" do
      climb(climber, 3)
      climb(climber, 6)

      expect(climber.restore(folder).predict([[0.0]])).to be_near([[0.2]])
    end
  end
end
