# frozen_string_literal: true

require "json"
require_relative "../porting/tensorflow_case"

RSpec.describe "docs/ops.md" do
  let(:statuses) { {differentiable: "yes", non_differentiable: "zero", unsupported: "raises"} }

  # The first and last cells of the rows under a heading.
  def table(heading)
    section = File.read(File.expand_path("../../docs/ops.md", __dir__))[/^## #{heading}\n.*?(?=^## |\z)/m]
    section.lines.grep(/\A\| `/).map { |line| line.split("|").map(&:strip).values_at(1, -2) }
  end

  def documented_functions = table("Added functions").flat_map { |names, status| names.scan(/[\w.]+/).product([status]) }.to_h

  it "lists every op of the Rust evaluator once, with its gradient status" do
    listed = table("Every op").flat_map { |names, status| names.scan(/`(\w+)`/).map { |(name)| [name.to_sym, status] } }
    expect(listed).to match_array(TensorStream::Evaluator::RustEvaluator.ops.keys.map { |op| [op, statuses[TensorStreamRs::Gradients.status(op)]] })
  end

  it "lists every added function" do
    added = {"" => TensorStream, "nn." => TensorStream.nn, "image." => TensorStream.image, "train." => TensorStream.train}.flat_map do |prefix, owner|
      families = owner.singleton_class.ancestors.select { |family| family.name&.match?(/\ATensorStreamRs::Ops::\w+\z/) }
      families.flat_map(&:instance_methods).map { |function| "#{prefix}#{function}" }
    end
    expect(documented_functions.keys).to include(*added)
  end

  it "says that a function has a gradient only if a case of PyTorch's or TensorFlow's checks it" do
    cases = JSON.parse(File.read(File.expand_path("../fixtures/functions.json", __dir__)), allow_nan: true)
    sources = cases.select { |entry| entry.key?("gradients") }.map { |entry| entry["source"] } + TensorFlowCase::ALL.select(&:differentiable?).map(&:source)
    checked = sources.flat_map { |source| source.scan(/tf\.([\w.]+)/).flatten }
    expect(documented_functions.select { |_, status| status == "yes" }.keys - checked).to be_empty
  end
end
