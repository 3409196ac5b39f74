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

    # Yields the path as a String, and names the file in any complaint about its contents.
    def self.reading(path)
      path = self.path(path)
      begin
        # Opening a pipe could wait for ever.
        raise FormatError, "it is not a regular file" unless File.stat(path).file?

        yield path
      rescue FormatError, LimitError => error
        raise error.exception("cannot read #{path.dup.force_encoding(Encoding::UTF_8).scrub}: #{error.message}"), cause: nil
      end
    end
  end
end
