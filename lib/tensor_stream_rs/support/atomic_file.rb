# frozen_string_literal: true

require "securerandom"

module TensorStreamRs
  # Replaces a file so that a reader, or a crash, finds all of the old one or all of the new.
  # @api private
  module AtomicFile
    TEMPORARY = /\A\.tensor_stream_rs-\h{16}\.tmp\z/
    # A folder that takes longer than this to list is swept only so often that a hundredth of the time goes on it.
    SLOW_SWEEP = 0.001

    @next_sweeps = {}

    class << self
      # @yieldparam temporary [String] the path to write, in the same folder; it is removed if the block fails
      def replace(path)
        target = File.realdirpath(Files.path(path))
        # Renaming over a device or a pipe would destroy it.
        raise TensorStream::ValueError, "#{path} is not a regular file" if File.exist?(target) && !File.file?(target)

        sweep(File.dirname(target))
        with_temporary(File.dirname(target)) do |file, temporary|
          file.chmod(File.stat(target).mode | 0o200) if File.exist?(target)
          yield temporary
          file.fsync
          file.close if Gem.win_platform? # It cannot rename an open file.
          File.rename(temporary, target)
        end
      end

      def write(path, text) = replace(path) { |temporary| File.binwrite(temporary, text) }

      private

      # A temporary file is locked while it is in use. The system drops the lock if the process is killed.
      def with_temporary(folder, &block)
        temporary = File.join(folder, ".tensor_stream_rs-#{SecureRandom.hex(8)}.tmp")
        File.open(temporary, "wbx") do |file|
          lock(file, File::LOCK_EX)
          # Another process may have swept it before it was locked.
          File.exist?(temporary) ? yield(file, temporary) : with_temporary(folder, &block)
        end
      ensure
        FileUtils.rm_f(temporary) if temporary
      end

      # False also where files cannot be locked. On Windows a lock would shut out the writer's own handle.
      def lock(file, mode)
        !Gem.win_platform? && file.flock(mode)
      rescue SystemCallError
        false
      end

      # Removes the temporary files of saves that were killed.
      def sweep(folder)
        started = clock
        return if started < @next_sweeps.fetch(folder, started)

        temporaries = Dir.children(folder).select { |name| name.start_with?(".") && name.b.match?(TEMPORARY) }
        spent = clock - started
        temporaries.each { |name| remove_if_abandoned(File.join(folder, name)) }
        @next_sweeps = @next_sweeps.select { |_, due| due > started }.merge(folder => started + 100 * spent) if spent > SLOW_SWEEP
      rescue Errno::EACCES
        # A folder may be writable and not readable.
      end

      def remove_if_abandoned(path)
        # Windows refuses to delete a file that is open.
        return File.delete(path) if Gem.win_platform?

        File.open(path, File::WRONLY | File::NONBLOCK) { |file| File.delete(path) if lock(file, File::LOCK_EX | File::LOCK_NB) }
      rescue SystemCallError
        # It is another user's, or has just been renamed.
      end

      def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
