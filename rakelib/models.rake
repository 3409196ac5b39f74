# frozen_string_literal: true

namespace :models do
  desc "Compare MiniLM and distilgpt2 with PyTorch (downloads 444 MB; PYTHON, or python3, needs torch and transformers)"
  task check: :compile do
    ruby "-Ilib", File.join(__dir__, "models", "check.rb"), verbose: false do |passed, _|
      abort "The check of the models failed" unless passed
    end
  end
end
