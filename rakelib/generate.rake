# frozen_string_literal: true

desc "Rewrite the files that follow from the functions' declarations and the ops' rules"
task :generate do
  $LOAD_PATH.unshift("lib")
  require_relative "generate/all"
  Generated.files.each { |path, text| File.write(File.join(Generated::ROOT, path), text) }
end
