# frozen_string_literal: true

module TensorStreamRs
  # What all readers and writers of files share.
  # @api private
  module Files
    def self.path(path)
      File.path(path)
    rescue TypeError, ArgumentError
      raise TensorStream::ValueError, "expected a path, not #{path.inspect[0, 80]}"
    end

    def self.printable(path) = self.path(path).dup.force_encoding(Encoding::UTF_8).scrub

    # The file that the one at `path` names, which must lie in its folder or below. In a model cache both are links, so
    # the folder that `path` leads to counts too.
    def self.referenced_by(path, name)
      folders = [File.realpath(File.dirname(path)), File.dirname(File.realpath(path))].map { |folder| File.join(folder, "").b }
      unless name.include?("\0") || File.absolute_path?(name) || name.b.split("/").include?("..")
        file = File.join(File.dirname(path).b, name.b)
      end
      return file.force_encoding(path.encoding) if file && File.realpath(file).b.start_with?(*folders)

      raise FormatError, "it names the file #{name.inspect[0, 80]}, which is outside its folder"
    end

    # Yields the path as a String, and names the file in any error about its contents.
    def self.reading(path)
      path = self.path(path)
      begin
        # Opening a pipe could wait for ever.
        raise FormatError, "it is not a regular file" unless File.stat(path).file?

        yield path
      rescue FormatError, LimitError => error
        raise error.exception("cannot read #{printable(path)}: #{error.message}"), cause: nil
      end
    end
  end
end
