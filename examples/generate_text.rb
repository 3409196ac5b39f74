# frozen_string_literal: true

# Continues a prompt with distilgpt2 (353 MB, downloaded once), always taking the likeliest token.
#
#   ruby examples/generate_text.rb "Ruby is a programming language that"
require "optparse"
require_relative "pretrained/text_generator"

TensorStreamRs.numerics = :tensorflow
options = {model: Pretrained::TextGenerator::DEFAULT, tokens: 40}
parser = OptionParser.new("Usage: generate_text.rb [options] PROMPT")
parser.on("--model SOURCE", "a folder, or a name on Hugging Face (#{options[:model]})")
parser.on("--tokens COUNT", Integer, "how many tokens to add (#{options[:tokens]})")

begin
  prompt = parser.parse(ARGV, into: options).join(" ").force_encoding("UTF-8").scrub
  abort parser.help if prompt.empty?

  hub = Pretrained::Hub.new(options[:model])
  tokenizer = hub.tokenizer
  ids = tokenizer.encode(prompt).ids
  puts tokenizer.decode(ids + Pretrained::TextGenerator.load(hub).generate(ids, options[:tokens]))
rescue OptionParser::ParseError, SystemCallError, TensorStream::TensorStreamError => error
  abort error.message
end
