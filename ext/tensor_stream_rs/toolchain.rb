# frozen_string_literal: true

# Finds what a source build lacks, before Cargo can bury that in pages of output.
module Toolchain
  MINIMUM_RUST = File.read(File.expand_path("../../Cargo.toml", __dir__))[/^rust-version = "(.+)"/, 1]
  LIBCLANG = "{lib,}clang{,-[0-9]*}.{so,so.*,dylib,dll}"
  # Where bindgen looks on Linux.
  LIBCLANG_FOLDERS = %w[/usr/lib*{,/*,/*/*} /usr/local/lib*{,/*,/*/*} /usr/local/llvm*/lib*].freeze

  class << self
    # @return [String, nil] one line that says what to install
    def complaint
      if !rust?
        "tensor_stream_rs needs Rust #{MINIMUM_RUST} or newer, with cargo on the PATH: install it from https://rustup.rs"
      elsif !libclang?
        "tensor_stream_rs needs libclang: install libclang-dev (Debian, Ubuntu), clang-devel (Fedora) or clang-dev (Alpine), " \
          "or set LIBCLANG_PATH to its folder"
      end
    end

    private

    def rust?
      version = output_of(ENV.fetch("CARGO", "cargo"), "--version")[/\d+\.\d+/]
      version && Gem::Version.new(version) >= Gem::Version.new(MINIMUM_RUST)
    end

    def libclang?
      named = ENV["LIBCLANG_PATH"]
      return File.file?(named) || Dir.glob(LIBCLANG, base: named).any? if named
      # macOS has it with the compiler, and Windows has no usual place for it.
      return true if !RUBY_PLATFORM.include?("linux") || Gem::Specification.find_all_by_name("libclang").any?

      llvm = output_of(ENV.fetch("LLVM_CONFIG_PATH", "llvm-config"), "--libdir").lines(chomp: true)
      folders = llvm + ENV.fetch("LD_LIBRARY_PATH", "").split(":") + LIBCLANG_FOLDERS
      folders.any? { |folder| Dir.glob(File.join(folder, LIBCLANG)).any? }
    end

    def output_of(*command)
      IO.popen(command, err: File::NULL, &:read)
    rescue SystemCallError
      ""
    end
  end
end
