# frozen_string_literal: true

require_relative "../../bench/harness/selection"

RSpec.describe Bench::Selection do
  def rows(*arguments) = described_class.rows(arguments)

  it "keeps the real-size models apart from the small ones" do
    real = %w[resnet20 wide_resnet mobilenet gpt long_gpt lstm recommender]

    expect(rows("real").map(&:name)).to eq(real)
    expect(rows("training").map(&:name) & real).to be_empty
  end

  it "gives each real-size model two other sizes, with a target of 1.0" do
    others = rows("real:others")

    expect(others.map(&:name).tally).to eq(rows("real").to_h { |row| [row.name, 2] })
    expect(others.map(&:target)).to all(eq(1.0))
  end

  it "leaves the narrow models out of all rows when there is no folder of models" do
    stub_const("ENV", ENV.to_h.except("BENCH_MODELS"))

    expect(rows("all").map(&:name)).not_to include("smollm2_int8")
  end

  it "counts the narrow models among all rows when there is a folder of models" do
    stub_const("ENV", ENV.to_h.merge("BENCH_MODELS" => "models"))

    expect(rows("all").map(&:name)).to include("smollm2_int8")
  end

  it "lets a setting override named sizes" do
    expect(rows("lstm:wider:batch=3").map(&:sizes)).to eq([{batch: 3, steps: 35, width: 400, words: 100}])
  end

  it "lists the choices when a name is not known" do
    expect { rows("gpt:taller") }.to raise_error(Bench::Error, /"taller".*wider, deeper and others/)
    expect { rows("mlp:others") }.to raise_error(Bench::Error, /"others".*name=value/)
    expect { rows("gpt:height=3") }.to raise_error(Bench::Error, /"height".*batch, tokens/)
  end
end
