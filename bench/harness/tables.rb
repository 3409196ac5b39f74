# frozen_string_literal: true

require_relative "baseline"
require_relative "units"

module Bench
  # The lines of the Markdown tables.
  module Tables
    WORKLOADS = ["Workload", "Ours", "Peer", "Ratio", "Target", "GFLOP/s", "Peak memory, ours / peer's", "Others"].freeze
    MEASUREMENTS = %w[Measurement Measured Against Ratio Goal].freeze

    class << self
      include Units

      def heading(columns) = ["", line(columns), line(columns.map { "---" })]

      def workload(workload, (ours, *others))
        baselines, others = others.partition { |entry| entry.contender.is_a?(Baseline) }
        peers = rivals(workload, others)
        fastest = peers.min_by(&:seconds)
        [
          time_line(workload, ours, fastest, others - [fastest]),
          *memory_line(workload, ours, peers.select(&:memory).min_by(&:memory)),
          *baselines.map { |baseline| baseline_line(ours, baseline) }
        ]
      end

      def finding(text, measured, baseline, ratio, goal) = line([text, measured, baseline, *verdict(ratio, goal)])

      def failure(row, columns, error) = line([row.title, "**failed**: #{error.message}", *[nil] * (columns.size - 2)])

      def verdict(ratio, target) = [ratio && digits(ratio), (ratio && target && ratio > target) ? "#{target} (missed)" : target]

      def line(cells) = "| #{cells.join(" | ")} |"

      private

      def rivals(workload, entries)
        allowed = workload.options[:against] ? [workload.options[:against]] : Contender::PEERS.keys
        entries.select { |entry| allowed.include?(entry.contender.implementation) }
      end

      def time_line(workload, ours, peer, rest)
        line([
          workload.title, seconds(ours.seconds), peer && named_time(peer),
          *verdict(peer && ours.seconds / peer.seconds, workload.target),
          workload.flops && digits(workload.flops / ours.seconds / 1e9),
          memories(ours, peer), rest.sort_by(&:seconds).map { |entry| named_time(entry) }.join(", ")
        ])
      end

      def baseline_line(ours, baseline)
        ratio = digits(ours.seconds / baseline.seconds)
        line(["the same, against the baseline", seconds(ours.seconds), named_time(baseline), ratio, nil, nil, memories(ours, baseline), nil])
      end

      def memories(*entries) = entries.filter_map { |entry| entry&.memory }.map { |count| bytes(count) }.join(" / ")

      def memory_line(workload, ours, peer)
        target = workload.options[:memory_target]
        return unless target && peer

        theirs = "#{peer.contender.name} #{bytes(peer.memory)}"
        line(["the same, in memory", bytes(ours.memory), theirs, *verdict(ours.memory.fdiv(peer.memory), target), nil, nil, nil])
      end

      def named_time(entry) = "#{entry.contender.name.delete_prefix("the ")} #{seconds(entry.seconds)}"
    end
  end
end
