# frozen_string_literal: true

module TensorStreamRs
  # Checks of paths, and the wording of errors, for all that reads or writes files.
  # @api private
  module Files
    # In Hugging Face's cache: the name of a repository's folder, and the file that marks the blobs that all share.
    HUB_REPOSITORY = /\A(models|datasets|spaces|kernels)--/n
    HUB_STORE_MARKER = ".huggingface-shared-blobs"

    class << self
      # @param path [String, Pathname]
      # @return [String]
      def path(path)
        File.path(path)
      rescue TypeError, ArgumentError
        raise TensorStream::ValueError, "expected a path, not #{path.inspect[0, 80]}"
      end

      # The path as valid UTF-8, for a message.
      def printable(path)
        self.path(path).dup.force_encoding(Encoding::UTF_8).scrub
      end

      # Finds a file that another one names, such as a model's external weights.
      # @param path [String] the file that names it
      # @raise [FormatError] unless it lies in that file's folder or below, or both are in Hugging Face's cache
      def referenced_by(path, name)
        if relative_and_downward?(name)
          file = File.join(File.dirname(path).b, name.b)
          return file.force_encoding(path.encoding) if File.realpath(file).b.start_with?(*allowed_folders(path))
        end

        raise FormatError, "it names the file #{name.inspect[0, 80]}, which is outside its folder"
      end

      # Yields the path as a String, and names the file in any error about its contents.
      def reading(path)
        path = self.path(path)
        begin
          # Opening a pipe could wait for ever.
          raise FormatError, "it is not a regular file" unless File.stat(path).file?

          yield path
        rescue FormatError, LimitError => error
          raise error.exception("cannot read #{printable(path)}: #{error.message}"), cause: nil
        end
      end

      private

      def relative_and_downward?(name)
        !name.include?("\0") && !File.absolute_path?(name) && !name.b.split("/").include?("..")
      end

      # In a model cache both files are symbolic links, so the folder of the link's target counts too.
      def allowed_folders(path)
        own_folder = File.realpath(File.dirname(path))
        target_folder = File.dirname(File.realpath(path))
        folders = [own_folder.b, target_folder.b].flat_map { |folder| [folder, *hub_stores(folder)] }
        folders.map { |folder| File.join(folder, "") }
      end

      # A snapshot links to its repository's blobs, and the large ones among those link on to the shared store.
      def hub_stores(folder)
        store = File.join(folder, "blobs")
        is_store = HUB_REPOSITORY.match?(File.basename(folder)) || File.file?(File.join(store, HUB_STORE_MARKER))
        parent = File.dirname(folder)
        above = (parent == folder) ? [] : hub_stores(parent)
        is_store ? [store, *above] : above
      end
    end
  end
end
