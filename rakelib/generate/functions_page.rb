# frozen_string_literal: true

require "tensor_stream_rs"

# The manual's list of signatures.
module FunctionsPage
  INTRODUCTION = <<~TEXT
    # Functions

    Every public function of TensorStream and of this gem. Call them on `TensorStream`. [Ops](ops.md) says what the added
    ones compute, and [Porting](porting.md) how they differ from TensorFlow's. `rake generate` makes this page from the
    declarations that bind the arguments, in `lib/tensor_stream_rs/signatures/declarations`.

    Any argument may be given by position or by keyword. nil asks for the default, unless that is true.

    | Written | Means |
    |---|---|
    | `a\\|b` | two names for one argument |
    | `a: nil` | only by keyword |
    | `~a` | accepted and ignored, as it changes no result |
    | `!a = nil` | supported only at this default; any other value raises |
    | `a = b` on a line of its own | `a` is another name for the function `b` |
  TEXT

  def self.text
    sections = TensorStreamRs::Signatures.sections.map do |heading, entries|
      "\n## #{heading}\n\n```text\n#{lines(entries).join("\n")}\n```\n"
    end
    INTRODUCTION + sections.join
  end

  def self.lines(entries) = entries.map(&:to_s)
end
