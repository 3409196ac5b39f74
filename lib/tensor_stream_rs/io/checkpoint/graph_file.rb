# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # A graph's `model.yaml`, which is made again only when the graph has changed since the last save.
    class GraphFile
      # What was saved last.
      # - `version`: of the graph, as {#version} gives it
      # - `stamp`: of the file, to notice if something else has touched it
      # - `adjustable_values`: each {AdjustableConstant}, paired with the value that the file has for it
      Saved = Struct.new(:version, :path, :stamp, :adjustable_values)

      def initialize(graph)
        @graph = graph
        @last = nil
      end

      # The file is replaced only once the block has returned.
      def save(path, format)
        version = version(format)
        reusable = reusable_save(version)
        return yield if reusable && File.identical?(reusable.path, path)

        adjustable_values = reusable ? reusable.adjustable_values : current_adjustable_values
        written = nil
        AtomicFile.replace(path) do |temporary|
          if reusable
            IO.copy_stream(reusable.path, temporary)
          else
            GraphFiles::YamlText.write(temporary, records(format))
          end
          written = stamp(temporary)
          yield
        end
        @last = Saved.new(version, File.expand_path(path), written, adjustable_values)
      end

      private

      # It changes when a node is added or mutated, or the graph is reset.
      def version(format)
        newest_node = @graph.get_node(@graph.node_keys.last)
        [format, @graph.revision, @graph.node_keys.size, newest_node.object_id]
      end

      # The last save, if its file holds this version of the graph and nothing has touched it.
      def reusable_save(version)
        last = @last
        return unless last && last.version == version && stamp(last.path) == last.stamp

        # Such a constant changes without revising the graph.
        last if last.adjustable_values.all? { |node, value| node.options[:value] == value }
      end

      def current_adjustable_values
        operations.select(&:adjustable_value).map { |node| [node, node.options[:value]] }
      end

      def operations
        @graph.node_keys.map { |name| @graph.get_node(name) }.grep(TensorStream::Operation)
      end

      def stamp(path)
        stat = File.stat(path)
        [stat.ino, stat.size, stat.mtime]
      rescue SystemCallError
        nil
      end

      def records(format)
        nodes = operations
        # From now on, a change to one of them revises the graph.
        nodes.each { |node| node.exported = true }
        return LeanGraph.records(nodes) unless format == :yaml

        nodes.lazy.map { |node| GraphFiles::Records.write(node) }
      end
    end
  end
end
