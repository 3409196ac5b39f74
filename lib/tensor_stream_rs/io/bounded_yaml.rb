# frozen_string_literal: true

require "yaml"

module TensorStreamRs
  # Reads YAML that is not trusted. A first pass builds nothing, and measures how deep and how large the data would be.
  # @api private
  class BoundedYaml < Psych::Handler
    DEEPEST = 100
    # TensorStream writes a matrix whose rows are one Array with aliases, so they may multiply a file, but not without end.
    MOST_VALUES_PER_BYTE = 2000

    Extent = Struct.new(:count_before, :depth, :total)

    # @param most_entries [Integer] the scalars, collections and aliases that it may spell out; by default, any number
    def self.load(text, most_entries: 3 * text.bytesize)
      Psych::Parser.new(new(MOST_VALUES_PER_BYTE * text.bytesize, most_entries)).parse(text)
      YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)
    end

    def initialize(most_values, most_entries)
      super()
      @most_values = most_values
      @entries_left = most_entries
      @count = 0
      @open = []
      @anchors = {}
    end

    def scalar(text, anchor, _tag, _plain, _quoted, _style)
      # Each use of a long string is copied into a tensor.
      @anchors[anchor] = Extent.new(@count, 0, 1 + text.bytesize / 8) if anchor
      add(1)
    end

    def start_sequence(anchor, _tag, _implicit, _style)
      @open << Extent.new(@count, 1)
      @anchors[anchor] = @open.last if anchor
      check_depth(0)
      add(1)
    end
    alias_method :start_mapping, :start_sequence

    def end_sequence
      closed = @open.pop or return
      closed.total = @count - closed.count_before
      contain(closed)
    end
    alias_method :end_mapping, :end_sequence

    def alias(anchor)
      target = @anchors[anchor] or return
      add(target.total || raise(FormatError, "the YAML alias *#{anchor[0, 40]} stands for something that contains it"))
      check_depth(target.depth)
      contain(target)
    end

    private

    def contain(child) = @open.last&.then { |parent| parent.depth = child.depth + 1 if child.depth >= parent.depth }

    def check_depth(inside)
      raise LimitError, "the YAML is nested more than #{DEEPEST} deep" if @open.size + inside > DEEPEST
    end

    def add(values)
      raise FormatError, "the YAML has more entries than it should" if (@entries_left -= 1).negative?
      raise LimitError, "the YAML stands for more than #{@most_values} values, counting its aliases" if (@count += values) > @most_values
    end
  end
end
