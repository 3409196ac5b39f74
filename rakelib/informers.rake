# frozen_string_literal: true

namespace :informers do
  folder = File.join(__dir__, "informers")

  desc "Fill INFORMERS_MODELS with the models that the other tasks need (PYTHON, or python3, needs optimum-onnx and onnxruntime)"
  task :models do
    sh ENV.fetch("PYTHON", "python3"), "#{folder}/export.py", ENV.fetch("INFORMERS_MODELS"), verbose: false
  end

  desc "Compare informers' answers on this engine with those on ONNX Runtime (see docs/informers.md for what it needs)"
  task compare: :compile do
    ruby "#{folder}/compare.rb", verbose: false
  end

  desc "Time informers' embeddings of the sentences in FILE, or in the manual, on this engine and on ONNX Runtime"
  task :time, [:file] => :compile do |_, arguments|
    ruby "#{folder}/time.rb", *arguments[:file], verbose: false
  end
end
