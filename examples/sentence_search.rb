# frozen_string_literal: true

# Ranks the lines of a file by how close their meaning is to a query, with all-MiniLM-L6-v2 (91 MB, downloaded once).
#
#   ruby examples/sentence_search.rb README.md "how do I install it?"
require "optparse"
require_relative "pretrained/hub"

# A unit vector for each sentence: the mean of its tokens' vectors. Sentences that mean the same get vectors that lie close.
def embed(model, sentences)
  padded = ->(rows) { rows.map { |row| row + [0] * (sentences.map(&:size).max - row.size) } }
  feeds = {"input_ids" => sentences, "attention_mask" => sentences.map { |ids| ids.map { 1 } }, "token_type_ids" => sentences.map { [] }}
  states = model.predict(feeds.slice(*model.inputs.map { |input| input[:name] }).transform_values(&padded)).values.first
  sums = states.zip(sentences).map { |tokens, ids| tokens.first(ids.size).transpose.map(&:sum) }
  sums.map { |sum| Math.sqrt(sum.sum(&:abs2)).then { |length| sum.map { |value| value / length } } }
end

options = {model: "Xenova/all-MiniLM-L6-v2", top: 5}
parser = OptionParser.new("Usage: sentence_search.rb [options] FILE QUERY")
parser.on("--model SOURCE", "a folder with onnx/model.onnx, or a name on Hugging Face (#{options[:model]})")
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
  model, most_tokens = TensorStreamRs::Model.load(hub.path("onnx/model.onnx")), hub.config.fetch("max_position_embeddings", 512)
  tokenizer.no_padding
  tokenizer.enable_truncation(most_tokens)
  tokenize = lambda do |text, label|
    encoding = tokenizer.encode(text)
    warn "Only the first #{most_tokens} tokens of #{label} count" if encoding.overflowing.any?
    encoding.ids
  end

  wanted = embed(model, [tokenize.call(query, "the query")]).first
  # Lines of similar length share a batch, so that little of it is padding.
  tokens = lines.map { |number, line| [number, tokenize.call(line, "line #{number}")] }.sort_by { |_, ids| ids.size }
  scores = tokens.each_slice(32).flat_map do |batch|
    numbers, ids = batch.transpose
    numbers.zip(embed(model, ids).map { |vector| vector.zip(wanted).sum { |a, b| a * b } })
  end
  scores.max_by([options[:top], scores.size].min, &:last).each { |number, score| puts format("%6.3f %5d  %s", score, number, lines[number]) }
rescue OptionParser::ParseError, SystemCallError, TensorStream::TensorStreamError => error
  abort error.message.sub(/ @ \w+/, "")
end
