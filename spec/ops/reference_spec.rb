# frozen_string_literal: true

require "json"

RSpec.describe "docs/ops.md" do
  let(:statuses) { {differentiable: "yes", non_differentiable: "zero", unsupported: "raises"} }

  # The first and last cells of the rows under a heading.
  def table(heading)
    section = File.read(File.expand_path("../../docs/ops.md", __dir__))[/^## #{heading}\n.*?(?=^## |\z)/m]
    section.lines.grep(/\A\| `/).map { |line| line.split("|").map(&:strip).values_at(1, -2) }
  end

  def documented_functions = table("Added functions").to_h { |call, status| [call[/[\w.]+/], status] }

  it "lists every op of the Rust evaluator once, with its gradient status" do
    listed = table("Every op").flat_map { |names, status| names.scan(/`(\w+)`/).map { |(name)| [name.to_sym, status] } }
    expect(listed).to match_array(TensorStream::Evaluator::RustEvaluator.ops.keys.map { |op| [op, statuses[TensorStreamRs::Gradients.status(op)]] })
  end

  it "lists every added function" do
    added = {"" => TensorStream, "nn." => TensorStream.nn}.flat_map do |prefix, owner|
      families = owner.singleton_class.ancestors.select { |family| family.name&.match?(/\ATensorStreamRs::Ops::\w+\z/) }
      families.flat_map(&:instance_methods).map { |function| "#{prefix}#{function}" }
    end
    expect(documented_functions.keys).to include(*added)
  end

  it "says that a function has a gradient exactly when one is checked against PyTorch" do
    cases = JSON.parse(File.read(File.expand_path("../fixtures/functions.json", __dir__)), allow_nan: true)
    checked = cases.select { |entry| entry.key?("gradients") }.map { |entry| entry["source"][/\Atf\.([\w.]+)/, 1] }
    expect(documented_functions.select { |_, status| status == "yes" }.keys - %w[while_loop scan map_fn]).to match_array(checked.uniq)
  end
end
