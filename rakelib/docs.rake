# frozen_string_literal: true

namespace :docs do
  desc "Rewrite docs/functions.md from the functions' declarations"
  task :functions do
    $LOAD_PATH.unshift("lib")
    require_relative "docs/functions"
    File.write("docs/functions.md", FunctionsPage.text)
  end
end
