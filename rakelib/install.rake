# frozen_string_literal: true

require "tmpdir"

# Installs a gem file and its dependencies into an empty folder, and there trains a model and runs its ONNX file.
def check_install(gem_file)
  program = File.expand_path("install_check/train.rb", __dir__)
  Dir.mktmpdir("tensor_stream_rs") do |folder|
    gems = File.join(File.realpath(folder), "gems")
    # An install empties Cargo's folder when it is done, so it must not be given the checkout's.
    env = {"GEM_HOME" => gems, "GEM_PATH" => gems, "RUBYLIB" => nil, "RB_SYS_CARGO_TARGET_DIR" => nil, "RB_SYS_CARGO_MANIFEST_DIR" => nil}
    Bundler.with_unbundled_env do
      sh env, RbConfig.ruby, "-S", "gem", "install", "--no-document", gem_file, chdir: folder, verbose: false
      sh env, RbConfig.ruby, program, chdir: folder, verbose: false
    end
  end
end

namespace :install do
  desc "Install the source gem (or the gem file FILE) into an empty folder, and train a model with it"
  task :check, [:file] do |_task, args|
    require "bundler"
    gem_file = File.expand_path(args[:file] || "pkg/#{GEMSPEC.file_name}")
    unless args[:file]
      mkdir_p "pkg"
      ruby "-S", "gem", "build", "tensor_stream_rs.gemspec", "--output", gem_file
    end
    check_install(gem_file)
  end
end
