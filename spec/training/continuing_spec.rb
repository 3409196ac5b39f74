# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "steps_per_epoch in several fits of one trainer" do
  include_context "with trainers"

  # The net gives 0 and does not learn, so a step's loss is its label.
  let(:own) { new_trainer }
  let(:rows) { [[0.0]] * 4 }
  let(:labels) { [1.0, 2.0, 3.0, 4.0] }
  let(:batches) { labels.map { |label| [[[0.0]], [label]] } }

  def new_trainer = trainer(dense(1), :mae, optimizer: sgd(0.0))

  def step(*data, on: own, **options) = fit(on, *data, steps_per_epoch: 1, **options).last[:loss]

  it "goes on through the rows, and starts over at their end" do
    expect(Array.new(5) { step(rows, labels, batch_size: 1, shuffle: false) }).to eq([1, 2, 3, 4, 1])
  end

  it "takes each shuffled row once" do
    expect(Array.new(4) { step(rows, labels, batch_size: 1) }).to match_array(labels)
  end

  it "keeps a place in each set of data" do
    losses = [labels, labels.reverse].cycle(2).map { |y| step(rows, y, batch_size: 1, shuffle: false) }

    expect(losses).to eq([1, 4, 2, 3])
  end

  it "goes on through an Enumerable" do
    expect(Array.new(5) { step(batches.cycle) }).to eq([1, 2, 3, 4, 1])
  end

  it "skips nothing of an Enumerable that goes on by itself" do
    queue = Enumerator.new { |out| out << batches.shift until batches.empty? }

    expect(Array.new(4) { step(queue) }).to eq([1, 2, 3, 4])
  end

  it "goes on from the place of a stage that was resumed" do
    step(batches.each, on: new_trainer, checkpoints: scratch("first"))
    step(batches.each, checkpoints: scratch("first"))

    expect(step(batches.each, checkpoints: scratch("second"))).to eq(2)
  end
end
