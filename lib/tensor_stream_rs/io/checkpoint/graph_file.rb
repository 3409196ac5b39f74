# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # A graph's `model.yaml`, which is made again only when the graph has changed since the last save.
    class GraphFile
      # `adjustable_values` pairs each {AdjustableConstant} with the value that the file has for it.
      Saved = Struct.new(:version, :path, :stamp, :adjustable_values)

      def initialize(graph)
        @graph = graph
        @last = nil
      end

      # The file is replaced only once the block has returned.
      def save(path, format)
        version = [format, @graph.revision, @graph.node_keys.size, @graph.get_node(@graph.node_keys.last).object_id]
        source = intact_copy(version)
        return yield if source && File.identical?(source, path)

        adjustable_values = (source && @last&.adjustable_values) || current_adjustable_values
        written = nil
        AtomicFile.replace(path) do |temporary|
          source ? IO.copy_stream(source, temporary) : GraphFiles::YamlText.write(temporary, records(format))
          written = stamp(temporary)
          yield
        end
        @last = Saved.new(version, File.expand_path(path), written, adjustable_values)
      end

      private

      # The file that was saved last, if it holds this version of the graph and nothing has touched it.
      def intact_copy(version)
        last = @last
        return unless last && last.version == version && stamp(last.path) == last.stamp

        # Such a constant changes without revising the graph.
        last.path if last.adjustable_values.all? { |node, value| node.options[:value] == value }
      end

      def current_adjustable_values
        operations.select(&:adjustable_value).map { |node| [node, node.options[:value]] }
      end

      def operations = @graph.node_keys.map { |name| @graph.get_node(name) }.grep(TensorStream::Operation)

      def stamp(path)
        File.stat(path).then { |stat| [stat.ino, stat.size, stat.mtime] }
      rescue SystemCallError
        nil
      end

      def records(format)
        nodes = operations
        # From now on, a change to one of them revises the graph.
        nodes.each { |node| node.exported = true }
        (format == :yaml) ? nodes.lazy.map { |node| GraphFiles::Records.write(node) } : LeanGraph.records(nodes)
      end
    end
  end
end
