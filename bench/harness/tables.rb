# frozen_string_literal: true

require_relative "baseline"
require_relative "units"

module Bench
  # The lines of the Markdown tables.
  module Tables
    WORKLOADS = [
      "Workload", "Ours", "Peer", "Ratio", "Target", "GFLOP/s", "Limit", "Ours / limit",
      "Peak memory, ours / peer's", "Others"
    ].freeze
    MEASUREMENTS = %w[Measurement Measured Against Ratio Goal].freeze

    class << self
      include Units

      def heading(columns) = ["", line(columns), line(columns.map { "---" })]

      # @param limit [Limits::Limit, nil]
      def workload(workload, (ours, *others), limit)
        baselines, others = others.partition { |entry| entry.contender.is_a?(Baseline) }
        peers = rivals(workload, others)
        fastest = peers.min_by(&:seconds)
        [
          time_line(workload, ours, fastest, others - [fastest], limit),
          *memory_line(workload, ours, peers.select(&:memory).min_by(&:memory)),
          *baselines.map { |baseline| baseline_line(ours, baseline) }
        ]
      end

      def finding(text, measured, baseline, ratio, goal) = line([text, measured, baseline, *verdict(ratio, goal)])

      def failure(row, columns, error) = padded_line([row.title, "**failed**: #{error.message}"], columns)

      def verdict(ratio, target) = [ratio && digits(ratio), (ratio && target && ratio > target) ? "#{target} (missed)" : target]

      def limit_cells(time, limit)
        return [nil, nil] unless limit

        ["#{seconds(limit.seconds)} (#{digits(limit.rate / 1e9)} #{limit.unit})", digits(time / limit.seconds)]
      end

      def line(cells) = "| #{cells.join(" | ")} |"

      private

      def padded_line(cells, columns) = line(cells + [nil] * (columns.size - cells.size))

      def rivals(workload, entries)
        allowed = workload.options[:against] ? [workload.options[:against]] : Contender::PEERS.keys
        entries.select { |entry| allowed.include?(entry.contender.implementation) }
      end

      def time_line(workload, ours, peer, rest, limit)
        line([
          workload.title, seconds(ours.seconds), peer && named_time(peer),
          *verdict(peer && ours.seconds / peer.seconds, workload.target),
          workload.flops && digits(workload.flops / ours.seconds / 1e9),
          *limit_cells(ours.seconds, limit),
          memories(ours, peer), rest.sort_by(&:seconds).map { |entry| named_time(entry) }.join(", ")
        ])
      end

      def baseline_line(ours, baseline)
        ratio = digits(ours.seconds / baseline.seconds)
        line([
          "the same, against the baseline", seconds(ours.seconds), named_time(baseline), ratio,
          nil, nil, nil, nil, memories(ours, baseline), nil
        ])
      end

      def memories(*entries) = entries.filter_map { |entry| entry&.memory }.map { |count| bytes(count) }.join(" / ")

      def memory_line(workload, ours, peer)
        target = workload.options[:memory_target]
        return unless target && peer

        theirs = "#{peer.contender.name} #{bytes(peer.memory)}"
        ratio = ours.memory.fdiv(peer.memory)
        padded_line(["the same, in memory", bytes(ours.memory), theirs, *verdict(ratio, target)], WORKLOADS)
      end

      def named_time(entry) = "#{entry.contender.name.delete_prefix("the ")} #{seconds(entry.seconds)}"
    end
  end
end
