# frozen_string_literal: true

require "json"

module TensorStreamRs
  module Checkpoint
    # A saver's folder: data files, the graph, and `model.meta`, which names the data file that is current.
    class Folder
      ENDINGS = {yaml: ".ckpt", safetensors: ".safetensors"}.freeze

      # The data file that a restore reads.
      # @param path [String] a folder, its meta file, a data file, or a data file without its ending
      # @return [String, nil] nil if there is none
      def self.locate(path, step)
        path = Files.path(path)
        return step ? new(path).at(step) : new(path).current if File.directory?(path)

        folder, name = File.split(path)
        return locate(folder, step) if name == "model.meta"

        prefix, _, suffix = path.b.rpartition("-")
        # TensorFlow's name for a step's checkpoint.
        if suffix.match?(/\A\d+\z/) && File.directory?(prefix) && [nil, suffix.to_i].include?(step)
          return locate(prefix.force_encoding(path.encoding), step || suffix.to_i)
        end

        named_step = name.b[/\Amodel-(-?\d+)-?(\.ckpt|\.safetensors)?\z/, 1]&.to_i
        if path.end_with?(*ENDINGS.values)
          found = path if File.exist?(path)
        elsif named_step
          found = new(folder).at(named_step)
        end
        raise TensorStream::ValueError, "step: is #{step}, but #{path} is not the file of that step" if found && step && step != named_step

        found
      end

      # As {locate}, but raises if there is none.
      def self.locate!(path, step)
        found = locate(path, step)
        return found if found

        checkpoint = step ? "checkpoint of step #{step}" : "checkpoint"
        raise TensorStream::ValueError, "cannot restore: there is no #{checkpoint} at #{Files.printable(path)}"
      end

      # Removes a data file, and with it the meta file of a folder whose current one it was.
      def self.discard(path)
        folder = File.dirname(path)
        FileUtils.rm_f(File.join(folder, "model.meta")) if File.exist?(path) && new(folder).current == path
        FileUtils.rm_f(path)
      end

      def initialize(path)
        @path = Files.path(path)
      end

      # Nothing that a restore reads is touched until the data is whole, and the meta file changes last.
      # @param graph [GraphFile, nil]
      # @yieldparam path [String] the data file to write
      # @return [String] that path
      def commit(step, format, graph)
        FileUtils.mkdir_p(@path)
        if graph
          graph.save(File.join(@path, "model.yaml"), format) { yield data_file(step, format) }
        else
          yield data_file(step, format)
        end
        AtomicFile.write(meta_file, JSON.generate((format == :yaml) ? {gs: step} : {gs: step, format:}))
        # This step's older values, in the other format, are what TensorStream alone would go on to restore.
        FileUtils.rm_f(data_file(step, :yaml)) unless format == :yaml
        data_file(step, format)
      end

      # @return [String, nil] the path of the current data file; nil if nothing was ever saved here
      def current
        return unless File.exist?(meta_file)

        Files.reading(meta_file) do |file|
          step, format = parse(File.read(file))
          path = data_file(step, format)
          File.exist?(path) ? path : raise(FormatError, "it names #{path}, which is missing")
        end
      end

      # A safetensors save removes its step's YAML file, so where both exist that one is the later.
      # @return [String, nil] the path of the data file of `step`
      def at(step) = ENDINGS.keys.map { |format| data_file(step, format) }.find { |path| File.exist?(path) }

      private

      def meta_file = File.join(@path, "model.meta")

      def data_file(step, format) = File.join(@path, ["model", step, ENDINGS.fetch(format)].compact.join("-"))

      def parse(text)
        meta = JSON.parse(text)
        raise FormatError, "it gives no step" unless meta.is_a?(Hash) && meta.key?("gs") && (meta["gs"] in Integer | nil)

        format = ENDINGS.keys.find { |known| known.name == meta.fetch("format", "yaml") }
        [meta["gs"], format || raise(FormatError, "the format #{meta["format"].inspect} is not supported")]
      rescue JSON::ParserError, EncodingError
        raise FormatError, "it is not valid JSON"
      end
    end
  end
end
