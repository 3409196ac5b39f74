# frozen_string_literal: true

require "json"
require_relative "../porting/tensorflow_case"

RSpec.describe "docs/ops.md" do
  let(:page) { File.read(File.expand_path("../../docs/ops.md", __dir__)) }

  # Pairs each name in the first column of the table under a heading with the gradient status in its last column.
  def statuses_under(heading, name_pattern)
    section = page[/^## #{heading}\n.*?(?=^## |\z)/m]
    section.lines.grep(/\A\| `/).flat_map do |row|
      _, names, *, status, _ = row.split("|").map(&:strip)
      names.scan(name_pattern).flatten.map { |name| [name, status] }
    end
  end

  it "lists every op of the Rust evaluator once, with its gradient status" do
    words = {differentiable: "yes", non_differentiable: "zero", unsupported: "raises"}
    expected = TensorStream::Evaluator::RustEvaluator.ops.keys.map do |op|
      [op.to_s, words.fetch(TensorStreamRs::Gradients.status(op))]
    end

    expect(statuses_under("Every op", /`(\w+)`/)).to match_array(expected)
  end

  describe "its added functions" do
    let(:documented) { statuses_under("Added functions", /[\w.]+/).to_h }

    def functions_added_to(owner, prefix: "")
      families = owner.singleton_class.ancestors.select { |family| family.name&.match?(/\ATensorStreamRs::Ops::\w+\z/) }
      families.flat_map(&:instance_methods).map { |function| "#{prefix}#{function}" }
    end

    def sources_checked_by_pytorch
      cases = JSON.parse(File.read(File.expand_path("../fixtures/functions.json", __dir__)), allow_nan: true)
      cases.select { |entry| entry.key?("gradients") }.map { |entry| entry["source"] }
    end

    it "are all there" do
      added = functions_added_to(TensorStream)
      %w[nn image train].each do |group|
        added += functions_added_to(TensorStream.public_send(group), prefix: "#{group}.")
      end

      expect(added).to include("erf", "nn.max_pool")
      expect(added - documented.keys).to be_empty
    end

    it "are said to have a gradient only if a case of PyTorch's or TensorFlow's checks it" do
      sources = sources_checked_by_pytorch + TensorFlowCase::ALL.select(&:differentiable?).map(&:source)
      checked = sources.flat_map { |source| source.scan(/tf\.([\w.]+)/).flatten }
      differentiable = documented.select { |_, status| status == "yes" }.keys

      expect(differentiable).to include("erf")
      expect(differentiable - checked).to be_empty
    end
  end
end
