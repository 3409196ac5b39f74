# frozen_string_literal: true

require "securerandom"
require_relative "files"

module TensorStreamRs
  # Replaces a file so that a reader, or a crash, finds all of the old one or all of the new.
  # @api private
  module AtomicFile
    # @yieldparam draft [String] the path to write, in the same folder; it is removed if the block fails
    def self.replace(path)
      target = File.realdirpath(Files.path(path))
      # Renaming over a device or a pipe would destroy it.
      raise TensorStream::ValueError, "#{path} is not a regular file" if File.exist?(target) && !File.file?(target)

      draft = File.join(File.dirname(target), ".#{SecureRandom.hex(8)}.tmp")
      begin
        File.open(draft, "wbx") do |file|
          file.chmod(File.stat(target).mode | 0o200) if File.exist?(target)
          yield draft
          file.fsync
        end
        File.rename(draft, target)
      ensure
        FileUtils.rm_f(draft)
      end
    end

    def self.write(path, text) = replace(path) { |draft| File.binwrite(draft, text) }
  end
end
