# frozen_string_literal: true

require "json"
require "open3"
require_relative "helpers"
require_relative "../fixtures/fits/programs"

RSpec.describe "a Trainer's checkpoints" do
  include_context "with trainers"

  def classifier(*hidden, **options) = trainer(sequential(*hidden, dense(2)), :sparse_cross_entropy, **options)

  # A fit that saves to `folder`, or resumes from it.
  def run(own = classifier, labels = sides, epochs: 2, **options, &block)
    fit(own, x, labels, epochs:, checkpoints: folder, **options, &block)
  end

  def saved_files = Dir.glob("model-*", base: folder).sort_by { |name| name[/\d+/].to_i }

  describe "of another run" do
    def differs_in(text) = refusal("it differs in", text, "call restore(", "another folder")

    it "are refused for other labels" do
      run
      expect { run(classifier, sides.map { |side| 1 - side }) }.to differs_in("the y")
    end

    it "are refused for one changed input" do
      run
      x.last[0] += 0.001
      expect { run }.to differs_in("the x")
    end

    it "are refused for other validation data" do
      run(validation: [x, sides])
      expect { run(validation: [x.reverse, sides]) }.to differs_in("the validation data")
    end

    it "are refused for other batches" do
      fit(classifier, ->(_) { [[x, sides]].each }, checkpoints: folder)
      expect { fit(classifier, ->(_) { [[x, sides.reverse]].each }, checkpoints: folder) }.to differs_in("the batches")
    end

    describe "whose batches differ only after the first" do
      def batches(labels) = x.each_slice(8).zip(labels.each_slice(8)).each

      def unsized(labels) = batches(labels).lazy.select(&:first)

      let(:relabelled) { [*sides[...-1], 1 - sides.last] }

      it "are refused" do
        fit(classifier, batches(sides), checkpoints: folder)
        expect { fit(classifier, batches(relabelled), checkpoints: folder) }.to differs_in("the batches")
      end

      it "are refused for an endless Enumerable" do
        options = {epochs: 2, steps_per_epoch: 4, checkpoints: folder}
        fit(classifier, batches(sides).cycle, **options)
        expect { fit(classifier, batches(relabelled).cycle, **options) }.to differs_in("the batches")
      end

      it "are refused if more batches follow" do
        fit(classifier, unsized(sides).take_while { |rows, _| rows.last != x.last }, checkpoints: folder)
        expect { fit(classifier, unsized(sides), checkpoints: folder) }.to differs_in("the batches")
      end

      it "are refused in the validation" do
        run(validation: batches(sides))
        expect { run(validation: batches(relabelled)) }.to differs_in("the validation data")
      end
    end

    it "are refused for a schedule that gives another factor at one of the steps taken" do
      run(classifier(schedule: ->(_step, _steps) { 1.0 }))
      changed = classifier(schedule: ->(step, _steps) { (step == 2) ? 0.5 : 1.0 })
      expect { run(changed) }.to differs_in("the schedule")
    end

    it "are refused for another learning rate" do
      run(classifier(optimizer: adam(1e-6)))
      expect { run }.to differs_in("the learning rate (1.0e-06 then, 0.1 now)")
    end

    it "are refused for another setting of the optimizer" do
      run(classifier(optimizer: tf.train.MomentumOptimizer(0.1, 0.9)))
      expect { run(classifier(optimizer: tf.train.MomentumOptimizer(0.1, 0.5))) }
        .to differs_in("the optimizer's momentum")
    end

    it "are refused for another seed" do
      run
      expect { run(classifier(seed: 2)) }.to differs_in("the seed (1 then, 2 now)")
    end

    it "are refused for another activation" do
      run(classifier(dense(8, activation: :relu)))
      expect { run(classifier(dense(8, activation: :sigmoid))) }.to differs_in("the net's operations")
    end

    it "are refused for another constant in a lambda layer" do
      run(classifier(->(rows) { rows / 255 }))
      expect { run(classifier(->(rows) { rows / 256 })) }.to differs_in("the net's operations")
    end

    it "are refused for another rate of dropout" do
      run(classifier(layers::Dropout.new(0.1)))
      expect { run(classifier(layers::Dropout.new(0.2))) }.to differs_in("the net's operations")
    end

    it "are refused for a layer that was removed" do
      run(classifier(dense(2), dense(2)))
      expect { run(classifier(dense(2))) }.to differs_in("the net's layers")
    end

    it "are refused for another lambda as the loss" do
      run(trainer(dense(1), ->(y, outputs) { tf.square(outputs - y) }))
      expect { run(trainer(dense(1), ->(y, outputs) { tf.abs(outputs - y) })) }
        .to differs_in("the lambda of a loss")
    end

    it "are refused for other pretrained weights" do
      run(trainer(exact_line, :mse))
      other = dense(1).load_weights({"kernel" => [[3.0], [-1.0]], "bias" => [0.0]})
      expect { run(trainer(other, :mse)) }.to refusal("began from other weights")
    end

    it "do not throw away what the net has learnt since" do
      own = classifier
      run(own)
      fit(own, x, sides, epochs: 3)
      learnt = values_of(own.net)

      expect { run(own) }.to refusal("would throw away")
      expect(values_of(own.net)).to eq(learnt)
    end

    it "can be the start of a new run, through restore" do
      first = classifier
      run(first)
      second = classifier(optimizer: adam(0.0)).restore(folder)
      fit(second, x, sides.reverse, checkpoints: scratch("second"))

      expect(second.predict(x)).to eq(first.predict(x))
    end
  end

  describe "of the same run" do
    def unbroken(own, **options, &block)
      history = fit(own, x, sides, **options, &block)
      {history:, weights: values_of(own.net)}
    end

    def resumed(own, **options, &block)
      history = run(own, **options, &block)
      {history:, weights: values_of(own.net)}
    end

    it "resume after a summary has built the net" do
      run(classifier(dense(2)), epochs: 1)
      own = classifier(dense(2))
      own.net[0].build([nil, 2])
      own.net.build([nil, 2])

      expect(resumed(own, epochs: 2)).to eq(unbroken(classifier(dense(2)), epochs: 2))
    end

    it "resume with the same schedule, each time for more epochs" do
      schedule = ->(step, steps) { 1 - step.fdiv(steps) }
      run(classifier(schedule:), epochs: 1)
      run(classifier(schedule:), epochs: 2)
      expect(run(classifier(schedule:), epochs: 3).size).to eq(3)
    end

    it "resume in a trainer that has no seed" do
      run(epochs: 1)
      expect(resumed(classifier(seed: nil), epochs: 2)).to eq(unbroken(classifier, epochs: 2))
    end

    it "resume a second stage after the first has been trained again, from other random weights" do
      stages = Array.new(2) do
        own = classifier(seed: nil)
        fit(own, x, sides)
        resumed(own)
      end

      expect(stages.last).to eq(stages.first)
    end

    describe "with a block that steers the fit" do
      # Yields a new trainer, and a block that freezes a layer and lowers the rate after epoch 1, and thaws it later.
      def with_steering
        optimizer = adam(0.1)
        own = classifier(dense(2), optimizer:)
        steer = lambda do |epoch, _scores|
          own.net[0].trainable = (epoch != 1) if epoch.odd?
          optimizer.learning_rate = 0.01 if epoch == 1
        end
        yield own, steer
      end

      it "remember what it froze and thawed, and the rate that it set" do
        with_steering { |own, steer| run(own, epochs: 2, &steer) }
        with_steering { |own, steer| run(own, epochs: 4, &steer) }
        in_three_parts = with_steering { |own, steer| resumed(own, epochs: 5, &steer) }
        in_one_part = with_steering { |own, steer| unbroken(own, epochs: 5, &steer) }

        expect(in_three_parts).to eq(in_one_part)
      end
    end

    it "stay stopped after the block's :stop" do
      run(epochs: 5) { |epoch| :stop if epoch == 2 }
      expect(run(epochs: 5).size).to eq(2)
    end

    it "go on after the block's :stop when more epochs are asked for" do
      run(epochs: 5) { |epoch| :stop if epoch == 2 }
      expect(run(epochs: 10).size).to eq(10)
    end

    it "do not grow the graph when one epoch is added again and again" do
      own = classifier
      sizes = (1..5).map do |epochs|
        run(own, epochs:)
        own.predict(x)
        own.instance_variable_get(:@network).workspace.variables.first.graph.nodes.size
      end

      expect(sizes.last).to eq(sizes[1])
    end

    it "keep the rows for an exact AUC beside them, so that they do not grow within an epoch" do
      small, large = [200, 2000].map do |rows|
        data = [x.cycle.first(rows), sides.cycle.first(rows)]
        saving = {checkpoints: scratch("of#{rows}"), checkpoint_every: 3}
        fit(classifier(metrics: [:auc]), *data, batch_size: rows / 4, **saving)
        File.size(scratch("of#{rows}/model-3-.safetensors"))
      end

      expect(large).to be < small + 100
    end
  end

  describe "folder" do
    it "takes one fit at a time" do
      second_fit = <<~RUBY
        require "tensor_stream_rs"
        trainer = TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(1), loss: :mse)
        trainer.fit([[0.0]], [0], checkpoints: ARGV[0])
      RUBY
      command = [RbConfig.ruby, "-I#{__dir__}/../../lib", "-e", second_fit, folder]
      output = nil
      run(epochs: 1) { output, _status = Open3.capture2e(*command) }

      expect(output).to include("another fit is writing to #{folder}")
    end

    it "is free again after a fit that raised" do
      expect { run { raise IOError } }.to raise_error(IOError)
      expect(run.size).to eq(2)
    end

    it "falls back from a damaged newest checkpoint to the one before" do
      wanted = run(epochs: 3)
      File.truncate(scratch("model-6-.safetensors"), 100)
      history = nil

      expect { history = run(epochs: 3) }.to output(/using .*model-4-.*model-6-/).to_stderr
      expect(history).to eq(wanted)
    end

    it "notices one changed bit" do
      run(keep: 1)
      bytes = File.binread(scratch("model-4-.safetensors"))
      bytes.setbyte(-1, bytes.getbyte(-1) ^ 1)
      scratch("model-4-.safetensors", bytes)

      expect { run(keep: 1) }.to raise_error(TensorStreamRs::FormatError, /no checkpoint in .* is whole/)
    end

    it "resumes from its files when it has lost model.meta" do
      run(epochs: 4)
      File.delete(scratch("model.meta"))

      expect { |epoch| run(epochs: 5, &epoch) }.to yield_successive_args([5, Hash])
    end

    it "prunes this run's files across resumes, and no others" do
      run(epochs: 3, keep: 1)
      FileUtils.cp(scratch("model-6-.safetensors"), scratch("model-1-.safetensors"))
      run(epochs: 5, keep: 1)

      expect(saved_files).to eq(%w[model-1-.safetensors model-10-.safetensors])
    end
  end

  describe "restore" do
    let(:names) { sides.map { |side| %w[below above][side] } }
    let(:first) { classifier }

    # The validation's labels are the wrong way round, so the best weights are not the last.
    before do
      opposite = sides.map { |side| %w[above below][side] }
      run(first, names, epochs: 4, validation: [x, opposite], early_stopping: 9)
    end

    it "gives the best weights and the classes, with no data" do
      expect(classifier.restore(folder).classify(x)).to eq(first.classify(x))
    end

    it "lets the trainer export at once" do
      expect(exported(classifier.restore(folder)).predict({input: x})["output"]).to be_near(first.predict(x))
    end

    it "gives the last weights if asked" do
      plain = classifier
      fit(plain, x, names, epochs: 4)

      expect(classifier.restore(folder, best: false).predict(x)).to eq(plain.predict(x))
    end

    it "refuses another net" do
      expect { classifier(dense(3)).restore(folder) }.to refusal("no value for 1/kernel")
    end

    it "refuses a folder with no checkpoint" do
      expect { classifier.restore(scratch("none")) }.to refusal("there is no checkpoint")
    end
  end

  StoredFits::ALL.each do |name, program|
    describe "that version 0.2.0 wrote for the #{name} net" do
      let(:ending) { JSON.parse(File.read(fixture("fits/0.2.0/#{name}.json")), symbolize_names: true) }

      before { FileUtils.cp(Dir[fixture("fits/0.2.0/#{name}/*")], folder) }

      it "resume within an epoch, and end as that version does" do
        own = program.trainer(stop_at: 0)

        expect(program.fit(own, folder)).to be_near(ending[:history])
        expect(own.predict(StoredFits::X.first(4))).to be_near(ending[:predictions])
      end

      it "are refused for another net" do
        expect { program.fit(trainer(dense(2), :sparse_cross_entropy), folder) }.to refusal("the net's layers")
      end

      it "give their weights with no data" do
        own = program.trainer
        own.net.build([nil, 3]) if name == "assembled"
        saved = TensorStreamRs.load_tensors(scratch("model-12-.safetensors"))
        last_kernel = saved.keys.grep(%r{\Asequential/\d/kernel}).last
        own.restore(folder, best: false)

        expect(own.net.weights[last_kernel.delete_prefix("sequential/")]).to eq(saved[last_kernel])
      end
    end
  end
end
