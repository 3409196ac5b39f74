# frozen_string_literal: true

require "json"

module TensorStreamRs
  # Weights that are split over several files, with an index that says which holds each.
  # @api private
  module Shards
    def self.read(index, only)
      shards = weight_map(index)
      (only ? shards.slice(*only) : shards).group_by(&:last).each_with_object({}) do |(shard, entries), tensors|
        held = Files.reading(Files.beside(index, shard)) { |file| Native.read_tensors(file, entries.map(&:first)).first }
        entries.each { |name, _| tensors[name] = held.fetch(name) { raise FormatError, "#{shard} lacks #{name}" } }
      end
    end

    def self.weight_map(index)
      contents = JSON.parse(File.read(index, encoding: "BOM|UTF-8"))
      map = contents["weight_map"] if contents.is_a?(Hash)
      (map.is_a?(Hash) && map.values.all?(String)) ? map : raise(FormatError, "it has no weight_map of names and files")
    rescue JSON::ParserError => error
      raise FormatError, "it is not JSON: #{error.message.scrub[0, 80]}"
    end
    private_class_method :weight_map
  end
end
