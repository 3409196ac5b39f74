# frozen_string_literal: true

require "yaml"

module TensorStreamRs
  # Reads YAML that is not trusted. A first pass builds nothing, and measures how deep and how large the data would be
  # once its aliases were expanded. This class is the parser's handler for that pass.
  # @api private
  class BoundedYaml < Psych::Handler
    MAX_DEPTH = 100
    # TensorStream writes a matrix whose rows are one Array with aliases, so aliases may multiply a file this much.
    MAX_VALUES_PER_BYTE = 2000

    # The measurements of a scalar or a collection.
    # - `count_before`: the number of values that came before it
    # - `depth`: the levels of collections in it
    # - `total`: the number of values in it; nil until it is closed
    Extent = Struct.new(:count_before, :depth, :total)

    # @param max_entries [Integer] how many scalars, collections and aliases the text may have; by default, any number
    def self.load(text, max_entries: 3 * text.bytesize)
      handler = new(MAX_VALUES_PER_BYTE * text.bytesize, max_entries)
      Psych::Parser.new(handler).parse(text)
      YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)
    end

    def initialize(max_values, max_entries)
      super()
      @max_values = max_values
      @entries_left = max_entries
      @count = 0
      @open = []
      @anchors = {}
    end

    def scalar(text, anchor, _tag, _plain, _quoted, _style)
      # Each use of a long string is copied into a tensor, so it counts as a value for every eight bytes.
      @anchors[anchor] = Extent.new(@count, 0, 1 + text.bytesize / 8) if anchor
      count_entry(1)
    end

    def start_sequence(anchor, _tag, _implicit, _style)
      collection = Extent.new(@count, 1)
      @open << collection
      @anchors[anchor] = collection if anchor
      check_depth(@open.size)
      count_entry(1)
    end
    alias_method :start_mapping, :start_sequence

    def end_sequence
      collection = @open.pop
      return unless collection

      collection.total = @count - collection.count_before
      deepen_parent(collection)
    end
    alias_method :end_mapping, :end_sequence

    def alias(anchor)
      target = @anchors[anchor]
      # Psych reports an unknown anchor.
      return unless target

      total = target.total
      raise FormatError, "the YAML alias *#{anchor[0, 40]} stands for something that contains it" unless total

      count_entry(total)
      check_depth(@open.size + target.depth)
      deepen_parent(target)
    end

    private

    def deepen_parent(child)
      parent = @open.last
      parent.depth = child.depth + 1 if parent && child.depth >= parent.depth
    end

    def check_depth(depth)
      raise LimitError, "the YAML is nested more than #{MAX_DEPTH} deep" if depth > MAX_DEPTH
    end

    # Counts one entry of the text, which stands for this many values.
    def count_entry(values)
      @entries_left -= 1
      raise FormatError, "the YAML has more entries than it should" if @entries_left.negative?

      @count += values
      return if @count <= @max_values

      raise LimitError, "the YAML stands for more than #{@max_values} values, counting its aliases"
    end
  end
end
