# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a Trainer's data" do
  include_context "with trainers"

  let(:batches) { x.each_slice(8).zip(line.each_slice(8)) }

  # A trainer whose metric `row` is the mean of the rows that it sees.
  def row_reporter(**options)
    net = custom_layer { |rows| rows + 0 * weight(:unused, []) }
    trainer(net, :mse, metrics: {row: ->(_y, outputs) { outputs }}, **options)
  end

  describe "with steps_per_epoch:" do
    # The number of the row that each epoch trains on, in its one step.
    def first_rows(*data, **options)
      fit(row_reporter, *data, steps_per_epoch: 1, **options).map { |scores| scores[:row] }
    end

    let(:numbers) { [[0.0], [1.0], [2.0]] }

    it "goes on through rows, and starts over at their end" do
      expect(first_rows(numbers, numbers, batch_size: 1, shuffle: false, epochs: 5)).to eq([0, 1, 2, 0, 1])
    end

    it "sees every shuffled row once in a pass" do
      expect(first_rows(numbers, numbers, batch_size: 1, epochs: 6).each_slice(3)).to all(contain_exactly(0, 1, 2))
    end

    it "goes on through an endless Enumerable, and reads no batch that it does not use" do
      source = (0..).lazy.map { |number| [[[number]], [[0.0]]] }

      expect(first_rows(Enumerator.new { |out| loop { out << source.next } }, epochs: 4)).to eq([0, 1, 2, 3])
      expect(source.next.first).to eq([[4]])
    end

    it "goes on from a checkpoint's place" do
      source = ->(_random) { (0..).lazy.map { |number| [[[number]], [[0.0]]] } }
      first_rows(source, epochs: 2, checkpoints: folder)

      expect(first_rows(source, epochs: 4, checkpoints: folder)).to eq([0, 1, 2, 3])
    end

    it "lets the Enumerable clean up when the fit ends" do
      closed = false
      source = Enumerator.new do |out|
        loop { out << batches.first }
      ensure
        closed = true
      end
      fit(trainer(dense(1), :mse), source, steps_per_epoch: 2)

      expect(closed).to be(true)
    end
  end

  describe "in batches" do
    it "raises the Enumerable's error, after the step that was under way" do
      broken = Enumerator.new do |out|
        out << batches.first
        raise IOError, "no more"
      end
      own = trainer(dense(1), :mse)
      twin = trainer(dense(1), :mse)
      fit(twin, batches.first(1))

      expect { fit(own, broken) }.to raise_error(IOError, "no more")
      expect(values_of(own.net)).to eq(values_of(twin.net))
    end

    it "leaves no thread behind" do
      expect { fit(trainer(dense(1), :mse), batches.each) }.not_to change { Thread.list }
    end

    it "is refused for validation if it has no end" do
      expect { fit(trainer(dense(1), :mse), x, line, validation: batches.cycle) }
        .to refusal("validation: the batches have no end")
    end

    it "is not mistaken for [x, y] as validation" do
      two_batches = [[x[0, 4], x[0, 4]], [x[4, 4], x[4, 4]]]

      expect { fit(trainer(dense(2), :mse), x, x, validation: two_batches) }
        .to refusal("for an Array of batches, give its each")
    end
  end

  describe "with validation: as a share" do
    let(:numbers) { Array.new(20) { |row| [2.0**row] } }

    # Each row is a power of two, so a sum tells which rows it has.
    def split(seed: 1, **options)
      scores = fit(row_reporter(seed:), numbers, numbers, validation: 0.25, **options).last
      {trained: (scores[:row] * 15).round, held_out: (scores[:val_row] * 5).round}
    end

    it "scores rows that it does not train on" do
      split => {trained:, held_out:}

      expect(held_out.digits(2).sum).to eq(5)
      expect(trained).to eq(2**20 - 1 - held_out)
    end

    it "holds out the same rows for any seed" do
      expect(split(seed: 2)).to eq(split)
    end

    it "holds out the last rows only of data that is not shuffled" do
      expect(split(shuffle: false)[:held_out]).to eq(0b11111 << 15)
      expect(split[:held_out]).not_to eq(0b11111 << 15)
    end

    it "is refused if it leaves no rows" do
      expect { fit(trainer(dense(1), :mse), x.first(3), line.first(3), validation: 0.1) }
        .to refusal("leaves one part empty")
    end
  end

  describe "with labels that are names" do
    let(:names) { sides.map { |side| %w[under over][side] } }
    let(:own) { trainer(dense(2), :sparse_cross_entropy) }

    it "numbers them in sorted order" do
      fit(own, x, names)
      expect(own.classes).to eq(%w[over under])
    end

    it "classifies by name" do
      fit(own, x, names, epochs: 20)
      expect(own.classify([[0.9, 0.1], [0.1, 0.9]])).to eq(%w[over under])
    end

    it "takes their order from classes:, for batches and for one output too" do
      binary = trainer(dense(1), :binary_cross_entropy, classes: %i[under over])
      fit(binary, [[x, names.map(&:to_sym)]], epochs: 40)

      expect(binary.predict([[0.9, 0.1]]).flatten.first).to be_positive
      expect(binary.classify([[0.9, 0.1]])).to eq([:over])
    end

    it "takes class_weights by name" do
      by_number = trainer(dense(2), :sparse_cross_entropy)
      numbers = sides.map { |side| 1 - side }

      expect(fit(own, x, names, class_weights: {"under" => 3}))
        .to eq(fit(by_number, x, numbers, class_weights: {1 => 3}))
    end

    it "exports them" do
      fit(own, x, names)
      expect(exported(own).metadata).to eq("classes" => '["over","under"]')
    end

    it "refuses a name that the fit did not have" do
      fit(own, x, names)
      expect { own.evaluate(x.first(1), ["Over"]) }.to refusal('y has the label "Over"')
    end

    it "refuses a net with another number of classes, and then takes better data" do
      expect { fit(own, x, ["beside", *names.drop(1)]) }.to refusal("the net has 2 classes, but y has 3")
      expect { fit(own, x, names) }.not_to raise_error
    end

    it "refuses numbers as text for a regression" do
      expect { fit(trainer(dense(1), :mse), x, sides.map(&:to_s)) }.to refusal("y names classes")
    end
  end

  describe "in ragged rows" do
    let(:sentences) { [[1, 2, 3], [4], [2, 2]] }

    def words(**options) = layers::Embedding.new(5, 3, **options)

    it "is padded for a net that masks, and gives what each row gives alone" do
      own = trainer(sequential(words(mask_zero: true), layers::GRU.new(2)), :sparse_cross_entropy)
      fit(own, sentences, [0, 1, 0])

      expect(own.predict(sentences)).to be_near(sentences.flat_map { |row| own.predict([row]) })
    end

    it "scores only the labels that are there" do
      tags = [[0, 1, 1], [1], [0, 0]]
      own = trainer(sequential(words, dense(2)), :sparse_cross_entropy, pad: true)
      one_by_one = own.evaluate(sentences.flatten.zip, tags.flatten.zip)

      expect(own.evaluate(sentences, tags)).to be_near(one_by_one)
    end

    it "is refused for any other net, since a row may simply lack a value" do
      expect { fit(trainer(dense(1), :mse), [[1.0, 2.0], [3.0]], [0.0, 1.0]) }
        .to refusal("row 0 has 2 values, but row 1 has 1", "pad: true")
    end
  end
end
