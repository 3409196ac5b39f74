# frozen_string_literal: true

module TensorStreamRs
  # Replaces a file so that a reader, or a crash, finds all of the old one or all of the new.
  # @api private
  module AtomicFile
    TEMPORARY = /\A\.tensor_stream_rs-\h{16}\.tmp\z/
    OWNER_MAY_WRITE = 0o200
    # If listing a folder takes longer than this, its next sweep waits 100 times as long as the listing took.
    SLOW_SWEEP_SECONDS = 0.001

    # For each such folder, the time before which it is not swept again.
    @next_sweeps = {}

    class << self
      # Has the block write a temporary file, and then renames that to `path`.
      # @yieldparam temporary [String] the path to write, in the same folder; it is removed if the block fails
      def replace(path)
        target = File.realdirpath(Files.path(path))
        # Renaming over a device or a pipe would destroy it.
        raise TensorStream::ValueError, "#{path} is not a regular file" if File.exist?(target) && !File.file?(target)

        folder = File.dirname(target)
        sweep(folder)
        with_temporary(folder) do |file, temporary|
          file.chmod(File.stat(target).mode | OWNER_MAY_WRITE) if File.exist?(target)
          yield temporary
          file.fsync
          file.close if Gem.win_platform? # Windows cannot rename an open file.
          File.rename(temporary, target)
        end
      end

      def write(path, text)
        replace(path) { |temporary| File.binwrite(temporary, text) }
      end

      private

      # A temporary file is locked while it is in use, which tells {sweep} to leave it. The system drops the lock if the
      # process is killed.
      def with_temporary(folder, &block)
        temporary = File.join(folder, ".tensor_stream_rs-#{Random.urandom(8).unpack1("H*")}.tmp")
        File.open(temporary, "wbx") do |file|
          lock(file, File::LOCK_EX)
          # Another process may have swept it before it was locked. If so, start again.
          next with_temporary(folder, &block) unless File.exist?(temporary)

          yield file, temporary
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
        seconds = clock - started
        temporaries.each { |name| remove_if_abandoned(File.join(folder, name)) }
        postpone_sweep(folder, started, seconds) if seconds > SLOW_SWEEP_SECONDS
      rescue Errno::EACCES
        # A folder may be writable and not readable.
      end

      # The Hash is replaced and not changed, as other threads may be reading it.
      def postpone_sweep(folder, now, seconds_taken)
        still_pending = @next_sweeps.select { |_folder, due| due > now }
        @next_sweeps = still_pending.merge(folder => now + 100 * seconds_taken)
      end

      def remove_if_abandoned(path)
        # Windows refuses to delete a file that is open, so it needs no lock.
        return File.delete(path) if Gem.win_platform?

        File.open(path, File::WRONLY | File::NONBLOCK) do |file|
          File.delete(path) if lock(file, File::LOCK_EX | File::LOCK_NB)
        end
      rescue SystemCallError
        # It is another user's, or has just been renamed.
      end

      def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
