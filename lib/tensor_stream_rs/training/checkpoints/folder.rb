# frozen_string_literal: true

require "fileutils"

module TensorStreamRs
  module Training
    # A folder of a fit's checkpoints.
    class Folder
      FILE_NAME = /\Amodel-(\d+)-\.safetensors\z/
      # What else a Saver leaves.
      SAVER_FILES = /\Amodel(\.meta|-.*\.(ckpt|safetensors))\z/

      attr_reader :path, :journal

      def initialize(path)
        unless path.is_a?(String) || path.respond_to?(:to_path)
          Training.refuse("checkpoints must be the path of a folder, not #{path.inspect[0, 60]}")
        end

        @path = File.path(path)
        @journal = Journal.new(@path)
        @lock = nil
      end

      def file_name(step) = "model-#{step}-.safetensors"

      # Creates the folder now, so that a bad path fails before the first step, and locks other fits out of it.
      # The system releases the lock if the process is killed.
      def lock
        FileUtils.mkdir_p(path)
        @lock = begin
          locked(File.open(path))
        rescue SystemCallError
          # Windows and NFS cannot lock a folder.
          locked(File.open(File.join(path, "fit.lock"), File::RDWR | File::CREAT))
        end
      end

      def unlock
        # A forked child shares the lock, so closing would not be enough.
        @lock&.flock(File::LOCK_UN)
        @lock&.close
        @lock = nil
      end

      # The newest checkpoint that is whole. The files tell which that is, so it does not need `model.meta`.
      # @return [Checkpoint, nil] nil if nothing was saved here
      def latest
        names = Dir.children(path).select(&:valid_encoding?)
        newest_first = names.grep(FILE_NAME).sort_by { |name| -name[FILE_NAME, 1].to_i }
        return newest_whole(newest_first) if newest_first.any?
        return if names.grep(SAVER_FILES).empty?

        Training.refuse("#{path} holds a checkpoint that no Trainer saved, or has lost its checkpoints, " \
          "so use another folder")
      end

      # The names come from a checkpoint's record, so any folder in them is dropped.
      def delete(names)
        paths = names.map { |name| File.join(path, File.basename(name)) }
        FileUtils.rm_f(paths)
      end

      private

      def locked(file)
        return file if file.flock(File::LOCK_EX | File::LOCK_NB)

        Training.refuse("another fit is writing to #{path}; wait for it to end, or use another folder")
      rescue
        file.close
        raise
      end

      def newest_whole(files)
        faults = []
        files.each do |name|
          checkpoint = Checkpoint.read(File.join(path, name))
          journal.read(checkpoint.record.fetch(:journal, [])) # Raises if its journal is damaged.
          warn "tensor_stream_rs: using #{checkpoint.path}, as #{faults.join("; ")}" if faults.any?
          return checkpoint
        rescue Checkpoint::TooNew
          raise
        rescue FormatError => error
          faults << error.message
        end
        raise FormatError, "no checkpoint in #{path} is whole: #{faults.join("; ")}"
      end
    end
  end
end
