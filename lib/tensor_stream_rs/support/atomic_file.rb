# frozen_string_literal: true

require "securerandom"

module TensorStreamRs
  # Replaces a file so that a reader, or a crash, finds all of the old one or all of the new.
  # @api private
  module AtomicFile
    # @yieldparam temporary [String] the path to write, in the same folder; it is removed if the block fails
    def self.replace(path)
      target = File.realdirpath(Files.path(path))
      # Renaming over a device or a pipe would destroy it.
      raise TensorStream::ValueError, "#{path} is not a regular file" if File.exist?(target) && !File.file?(target)

      temporary = File.join(File.dirname(target), ".#{SecureRandom.hex(8)}.tmp")
      begin
        File.open(temporary, "wbx") do |file|
          file.chmod(File.stat(target).mode | 0o200) if File.exist?(target)
          yield temporary
          file.fsync
        end
        File.rename(temporary, target)
      ensure
        FileUtils.rm_f(temporary)
      end
    end

    def self.write(path, text) = replace(path) { |temporary| File.binwrite(temporary, text) }
  end
end
