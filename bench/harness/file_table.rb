# frozen_string_literal: true

require_relative "model_file"
require_relative "tables"

module Bench
  # The lines of one {ModelFile} in the table of narrow weights and decoding.
  class FileTable
    include Units

    COLUMNS = ["Model file", "Ours", "Peer", "Ratio", "Target", "Limit", "Ours / limit", "Others"].freeze

    # @param entries [Array<FileComparison::Entry>] ours first
    # @param limits [Limits]
    def initialize(workload, entries, limits)
      @workload = workload
      @ours, *@others = entries
      @limits = limits
    end

    def lines
      measured = (@workload.figures + ModelFile::COSTS).select { |figure| @ours.best.key?(figure.key) }
      measured.map { |figure| line(figure) }
    end

    private

    def line(figure)
      ours = @ours.best.fetch(figure.key)
      others = @others.sort_by { |entry| entry.best.fetch(figure.key) }
      peer = others.find { |entry| rival?(entry.contender, figure) }
      ratio = peer && ours.fdiv(peer.best.fetch(figure.key))
      Tables.line([
        figure.title, amount(@ours, figure), peer && named_amount(peer, figure),
        *Tables.verdict(ratio, figure.target),
        *Tables.limit_cells(ours, figure.work && @limits.of(figure.work)),
        (others - [peer]).map { |entry| named_amount(entry, figure) }.join(", ")
      ])
    end

    def rival?(contender, figure)
      figure.peers ? figure.peers.include?(contender.implementation) : contender.peer?
    end

    def amount(entry, figure)
      value = entry.best.fetch(figure.key)
      (figure.key == :memory) ? bytes(value) : seconds(value)
    end

    def named_amount(entry, figure) = "#{entry.contender.name.delete_prefix("the ")} #{amount(entry, figure)}"
  end
end
