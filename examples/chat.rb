# frozen_string_literal: true

# Chats with SmolLM2 (540 MB, downloaded once), or with the one in a folder that has model.onnx and tokenizer.json.
#
#   ruby examples/chat.rb [FOLDER]
require_relative "pretrained/hub"

source = ARGV.fetch(0, "HuggingFaceTB/SmolLM2-135M-Instruct")
hub = Pretrained::Hub.new(source)
tokenizer = hub.tokenizer
model = TensorStreamRs::Model.load(hub.path(File.file?("#{source}/model.onnx") ? "model.onnx" : "onnx/model.onnx"))
stop = [tokenizer.token_to_id("<|im_end|>")]
chat = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
$stdout.sync = true

print "> "
$stdin.set_encoding("UTF-8").each_line(chomp: true) do |question|
  chat += "<|im_start|>user\n#{question.scrub}<|im_end|>\n<|im_start|>assistant\n"
  ids = []
  shown = ""
  model.generate(tokenizer.encode(chat).ids, max_tokens: 256, stop:, temperature: 0.3, top_p: 0.9) do |id|
    text = tokenizer.decode(ids << id).sub(/\uFFFD+\z/, "") # A character may take several tokens.
    print text.delete_prefix(shown)
    shown = text
  end
  chat += "#{shown}<|im_end|>\n"
  print "\n> "
end
