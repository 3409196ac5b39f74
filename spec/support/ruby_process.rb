# frozen_string_literal: true

require "open3"

# For what only a fresh process can show: loading, and settings from the environment.
module RubyProcess
  LIB = File.expand_path("../../lib", __dir__)

  # What the program prints, on both streams.
  def output_of_ruby(program, *flags, environment: {})
    output, _status = Open3.capture2e(environment, RbConfig.ruby, "-I", LIB, *flags, "-e", program)
    output
  end
end
