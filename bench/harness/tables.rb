# frozen_string_literal: true

require_relative "units"

module Bench
  # The lines of the two Markdown tables.
  module Tables
    WORKLOADS = ["Workload", "Ours", "Peer", "Ratio", "Target", "GFLOP/s", "Peak memory, ours / peer's", "Others"].freeze
    MEASUREMENTS = %w[Measurement Measured Against Ratio Goal].freeze

    class << self
      include Units

      def heading(columns) = ["", line(columns), line(columns.map { "---" })]

      def workload(workload, (ours, *others))
        peer = rivals(workload, others).min_by(&:seconds)
        rest = (others - [peer]).sort_by(&:seconds).map { |entry| named_time(entry) }
        cells = [
          workload.title, seconds(ours.seconds), peer && named_time(peer),
          *verdict(peer && ours.seconds / peer.seconds, workload.options[:target]),
          workload.flops && digits(workload.flops / ours.seconds / 1e9),
          [ours, peer].filter_map { |entry| entry&.memory }.map { |count| bytes(count) }.join(" / "), rest.join(", ")
        ]
        [line(cells), *memory_line(workload, ours, rivals(workload, others).select(&:memory).min_by(&:memory))]
      end

      def finding(text, measured, baseline, ratio, goal) = line([text, measured, baseline, *verdict(ratio, goal)])

      def failure(row, columns, error) = line([row.title, "**failed**: #{error.message}", *[nil] * (columns.size - 2)])

      private

      def rivals(workload, entries)
        allowed = workload.options[:against] ? [workload.options[:against]] : Contender::PEERS.keys
        entries.select { |entry| allowed.include?(entry.contender.implementation) }
      end

      def memory_line(workload, ours, peer)
        target = workload.options[:memory_target]
        return unless target && peer

        theirs = "#{peer.contender.name} #{bytes(peer.memory)}"
        line(["the same, in memory", bytes(ours.memory), theirs, *verdict(ours.memory.fdiv(peer.memory), target), nil, nil, nil])
      end

      def named_time(entry) = "#{entry.contender.name.delete_prefix("the ")} #{seconds(entry.seconds)}"

      def verdict(ratio, target) = [ratio && digits(ratio), (ratio && target && ratio > target) ? "#{target} (missed)" : target]

      def line(cells) = "| #{cells.join(" | ")} |"
    end
  end
end
