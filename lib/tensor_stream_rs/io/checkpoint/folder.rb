# frozen_string_literal: true

require "json"

module TensorStreamRs
  module Checkpoint
    # A saver's folder: a data file for each step, the graph, and a meta file that names the current data file.
    class Folder
      META_FILE = "model.meta"
      GRAPH_FILE = "model.yaml"
      ENDINGS = {yaml: ".ckpt", safetensors: ".safetensors"}.freeze
      # A data file's name, with or without its ending. The group is the step.
      DATA_FILE = /\Amodel-(-?\d+)-?(?:\.ckpt|\.safetensors)?\z/

      class << self
        # The data file that a restore reads.
        # @param path [String] a folder, its meta file, "folder-step", a data file, or a data file without its ending
        # @return [String, nil] nil if there is none
        def locate(path, step)
          path = Files.path(path)
          return step ? new(path).at(step) : new(path).current if File.directory?(path)
          return locate(File.dirname(path), step) if File.basename(path) == META_FILE

          # TensorFlow names a step's checkpoint "prefix-step".
          prefix, _, suffix = path.b.rpartition("-")
          if suffix.match?(/\A\d+\z/) && File.directory?(prefix) && [nil, suffix.to_i].include?(step)
            return locate(prefix.force_encoding(path.encoding), suffix.to_i)
          end

          locate_data_file(path, step)
        end

        # As {locate}, but raises if there is none.
        def locate!(path, step)
          found = locate(path, step)
          return found if found

          checkpoint = step ? "checkpoint of step #{step}" : "checkpoint"
          raise TensorStream::ValueError, "cannot restore: there is no #{checkpoint} at #{Files.printable(path)}"
        end

        # Removes a data file, and with it the meta file of a folder whose current one it was.
        def discard(path)
          folder = File.dirname(path)
          FileUtils.rm_f(File.join(folder, META_FILE)) if File.exist?(path) && new(folder).current == path
          FileUtils.rm_f(path)
        end

        private

        def locate_data_file(path, step)
          folder, name = File.split(path)
          named_step = name.b[DATA_FILE, 1]&.to_i
          if path.end_with?(*ENDINGS.values)
            found = path if File.exist?(path)
          elsif named_step
            found = new(folder).at(named_step)
          end
          if found && step && step != named_step
            raise TensorStream::ValueError, "step: is #{step}, but #{path} is not the file of that step"
          end

          found
        end
      end

      def initialize(path)
        @path = Files.path(path)
      end

      # Saves one step. Nothing that a restore reads is touched until the data is whole, and the meta file changes last.
      # @param graph [GraphFile, nil]
      # @yieldparam path [String] the data file to write
      # @return [String] that path
      def commit(step, format, graph)
        FileUtils.mkdir_p(@path)
        path = data_file(step, format)
        if graph
          graph.save(File.join(@path, GRAPH_FILE), format) { yield path }
        else
          yield path
        end
        write_meta(step, format)
        # This step's older values, in the other format, are what TensorStream alone would go on to restore.
        FileUtils.rm_f(data_file(step, :yaml)) unless format == :yaml
        path
      end

      # @return [String, nil] the path of the current data file; nil if nothing was ever saved here
      def current
        return unless File.exist?(meta_file)

        Files.reading(meta_file) do |file|
          path = data_file_in(File.read(file))
          raise FormatError, "it names #{path}, which is missing" unless File.exist?(path)

          path
        end
      end

      # A safetensors save removes its step's YAML file, so where both exist the YAML file is the later.
      # @return [String, nil] the path of the data file of `step`
      def at(step)
        candidates = ENDINGS.keys.map { |format| data_file(step, format) }
        candidates.find { |path| File.exist?(path) }
      end

      private

      def meta_file = File.join(@path, META_FILE)

      def data_file(step, format)
        File.join(@path, ["model", step, ENDINGS.fetch(format)].compact.join("-"))
      end

      # "gs" is TensorStream's key for the global step.
      def write_meta(step, format)
        meta = (format == :yaml) ? {gs: step} : {gs: step, format:}
        AtomicFile.write(meta_file, JSON.generate(meta))
      end

      # The data file that a meta file's text names.
      def data_file_in(text)
        meta = JSON.parse(text)
        has_step = meta.is_a?(Hash) && meta.key?("gs") && (meta["gs"] in Integer | nil)
        raise FormatError, "it gives no step" unless has_step

        format = ENDINGS.keys.find { |known| known.name == meta.fetch("format", "yaml") }
        raise FormatError, "the format #{meta["format"].inspect} is not supported" unless format

        data_file(meta["gs"], format)
      rescue JSON::ParserError, EncodingError
        raise FormatError, "it is not valid JSON"
      end
    end
  end
end
