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
        Training.refuse("checkpoints must be the path of a folder, not #{path.inspect[0, 60]}") unless path.is_a?(String) || path.respond_to?(:to_path)
        @path = File.path(path)
        @journal = Journal.new(@path)
        @lock = nil
      end

      def file_name(step) = "model-#{step}-.safetensors"

      # Makes it, so that a path that cannot be written fails before the first step, and shuts other fits out.
      # The system lets go of the lock if the process is killed.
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
        files = names.grep(FILE_NAME).sort_by { |name| -name[FILE_NAME, 1].to_i }
        return newest_whole(files) if files.any?
        return if names.grep(SAVER_FILES).empty?

        Training.refuse("#{path} holds a checkpoint that no Trainer saved, or has lost its checkpoints, so use another folder")
      end

      def delete(names) = FileUtils.rm_f(names.map { |name| File.join(path, File.basename(name)) })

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
          journal.read(checkpoint.record.fetch(:journal, []))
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
