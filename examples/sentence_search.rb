# frozen_string_literal: true

# Ranks the lines of a file by how close their meaning is to a query, with all-MiniLM-L6-v2 (91 MB, downloaded once).
#
#   ruby examples/sentence_search.rb README.md "how do I install it?"
require "optparse"
require_relative "pretrained/sentence_encoder"

TensorStreamRs.numerics = :tensorflow
options = {model: Pretrained::SentenceEncoder::DEFAULT, top: 5}
parser = OptionParser.new("Usage: sentence_search.rb [options] FILE QUERY")
parser.on("--model SOURCE", "a folder, or a name on Hugging Face (#{options[:model]})")
parser.on("--top COUNT", Integer, "how many lines to show (#{options[:top]})")

begin
  file, query, *rest = parser.parse(ARGV, into: options)
  abort parser.help if query.nil? || rest.any?
  abort "--top must be positive" unless options[:top].positive?
  query = query.dup.force_encoding("UTF-8").scrub.strip
  abort "The query is empty" if query.empty?
  lines = File.foreach(file, mode: "r:BOM|UTF-8").with_index(1).map { |line, number| [number, line.scrub.strip] }.to_h
  lines.delete_if { |_, line| line.empty? }
  abort "#{file} has no text" if lines.empty?

  hub = Pretrained::Hub.new(options[:model])
  tokenizer = hub.tokenizer
  model = Pretrained::SentenceEncoder.load(hub)
  tokenizer.no_padding
  tokenizer.enable_truncation(model.most_tokens)
  tokenize = lambda do |text, label|
    encoding = tokenizer.encode(text)
    warn "Only the first #{model.most_tokens} tokens of #{label} count" if encoding.overflowing.any?
    encoding.ids
  end

  wanted = model.encode([tokenize.call(query, "the query")])[0].to_a
  # Lines of similar length share a batch, so that little of it is padding.
  tokens = lines.map { |number, line| [number, tokenize.call(line, "line #{number}")] }.sort_by { |_, ids| ids.size }
  scores = tokens.each_slice(32).flat_map do |batch|
    numbers, ids = batch.transpose
    numbers.zip(model.encode(ids).to_a.map { |vector| vector.zip(wanted).sum { |a, b| a * b } })
  end
  scores.max_by([options[:top], scores.size].min, &:last).each { |number, score| puts format("%6.3f %5d  %s", score, number, lines[number]) }
rescue OptionParser::ParseError, SystemCallError, TensorStream::TensorStreamError => error
  abort error.message.sub(/ @ \w+/, "")
end
