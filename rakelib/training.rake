# frozen_string_literal: true

require "tmpdir"

namespace :training do
  desc "Log a fit, a histogram and an image, and find them with TensorBoard's own reader (PYTHON, or python3, needs tensorboard and pillow)"
  task tensorboard: :compile do
    Dir.mktmpdir do |folder|
      ruby "-Ilib", "rakelib/training/log.rb", folder, verbose: false
      sh ENV.fetch("PYTHON", "python3"), "rakelib/training/read_log.py", folder, verbose: false
    end
  end
end
