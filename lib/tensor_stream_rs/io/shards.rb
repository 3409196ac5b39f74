# frozen_string_literal: true

require "json"

module TensorStreamRs
  # Weights that are split over several files, with a JSON index that says which file holds each.
  # @api private
  module Shards
    class << self
      # @param only [Array<String>, nil] the tensors to read; nil for all
      def read(index, only)
        shard_of = weight_map(index)
        shard_of = shard_of.slice(*only) if only
        names_by_shard = shard_of.keys.group_by { |name| shard_of.fetch(name) }
        names_by_shard.each_with_object({}) do |(shard, names), tensors|
          tensors.merge!(read_shard(index, shard, names))
        end
      end

      private

      def read_shard(index, shard, names)
        held = Files.reading(Files.referenced_by(index, shard)) { |file| NamedTensors.read(file, names) }
        names.to_h do |name|
          tensor = held.fetch(name) { raise FormatError, "#{shard} lacks #{name}" }
          [name, tensor]
        end
      end

      def weight_map(index)
        contents = JSON.parse(File.read(index, encoding: "BOM|UTF-8"))
        map = contents["weight_map"] if contents.is_a?(Hash)
        return map if map.is_a?(Hash) && map.values.all?(String)

        raise FormatError, "it has no weight_map of names and files"
      rescue JSON::ParserError => error
        raise FormatError, "it is not JSON: #{error.message.scrub[0, 80]}"
      end
    end
  end
end
