# frozen_string_literal: true

# Times informers' embeddings from Strings to Arrays, of the sentences in the file in ARGV or else in the manual.
# Each round is a new process, and no sentence is embedded twice in it, so planning for new shapes counts.
require_relative "engine"

ROUNDS = 3
WARM_UP = 32
TIMED = 256

def sentences_in(files)
  text = files.map { |file| File.read(file, encoding: "UTF-8") }.join("\n\n")
  paragraphs = text.gsub(/^```.*?^```/m, "").split(/\n\s*\n/).grep(/\A *[A-Z]/)
  paragraphs.flat_map { |paragraph| paragraph.split.join(" ").split(/(?<=[.?!]) /) }.uniq
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def milliseconds_for_each(sentences, batch_size)
  embed = Informers.pipeline("embedding", "Xenova/all-MiniLM-L6-v2")
  embed.call(sentences.first(WARM_UP))
  start = now
  sentences.last(TIMED).each_slice(batch_size) { |batch| embed.call(batch) }
  (now - start) * 1000 / TIMED
end

sentences = sentences_in(ARGV.empty? ? Dir["#{__dir__}/../../docs/*.md"] : ARGV).shuffle(random: Random.new(1))
abort "It takes #{WARM_UP + TIMED} sentences, and found #{sentences.size}" if sentences.size < WARM_UP + TIMED

words = sentences.last(TIMED).map { |sentence| sentence.split.size }
puts "#{TIMED} sentences of #{words.min} to #{words.max} words, #{words.sum / TIMED} on average"
[32, 1].each do |batch_size|
  rounds = Array.new(ROUNDS) do
    Engine::NAMES.map { |engine| Engine.run(engine) { milliseconds_for_each(sentences, batch_size) } }
  end
  theirs, ours = rounds.transpose.map { |times| times.sort[ROUNDS / 2] }
  puts format("batches of %2d: %.2f ms for each, and %.2f ms on ONNX Runtime: %.2f of its time", batch_size, ours, theirs, ours / theirs)
end
