# frozen_string_literal: true

require "tensor_stream_rs"
require_relative "function_types"
require_relative "functions_page"

# The files that `rake generate` writes. spec/generated_spec.rb fails while one is out of date.
module Generated
  ROOT = File.expand_path("../..", __dir__)
  GRADIENTS = {differentiable: "yes", non_differentiable: "zero", unsupported: "raises"}.freeze

  class << self
    # @return [Hash{String => String}] the right text of each file
    def files
      {
        "docs/functions.md" => FunctionsPage.text,
        "docs/ops.md" => with_table_of_ops(read("docs/ops.md")),
        "sig/tensor_stream_rs/functions.rbs" => FunctionTypes.text,
        "spec/fixtures/public_api.txt" => with_new_functions(read("spec/fixtures/public_api.txt"))
      }
    end

    def read(path) = File.read(File.join(ROOT, path), encoding: "UTF-8")

    private

    # The table is the last thing on the page.
    def with_table_of_ops(page)
      ops = TensorStream::Evaluator::RustEvaluator.ops.keys.group_by { |op| TensorStreamRs::Gradients.status(op) }
      rows = GRADIENTS.map do |status, word|
        names = ops.fetch(status).map { |op| "`#{op}`" }
        "| #{names.join(", ")} | #{word} |\n"
      end
      page.sub(/^\| Ops \|.*/m) { "| Ops | Gradient |\n|---|---|\n#{rows.join}" }
    end

    # It only adds lines, so a change to a released function still fails spec/public_api_spec.rb.
    def with_new_functions(pinned)
      lines = FunctionsPage.lines(TensorStreamRs::Signatures.entries).map { |line| "TensorStream #{line}\n" }
      pinned + (lines - pinned.lines).join
    end
  end
end
