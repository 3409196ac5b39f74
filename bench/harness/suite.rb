# frozen_string_literal: true

require "tmpdir"
require_relative "avx2"
require_relative "baseline"
require_relative "comparison"
require_relative "file_comparison"
require_relative "file_table"
require_relative "limits"
require_relative "selection"
require_relative "settings"
require_relative "tables"

module Bench
  # Runs the chosen rows, and prints each as it ends.
  class Suite
    include Settings

    def initialize(arguments)
      @workloads, @measurements = Selection.rows(arguments).partition { |row| row.is_a?(Workload) }
      @threads = setting("BENCH_THREADS", 2)
      @rounds = setting("BENCH_ROUNDS", nil) if ENV.key?("BENCH_ROUNDS")
      @limits = Limits.new(@threads)
      @opponents = chosen_opponents
      @baseline = ENV["BENCH_BASELINE"]&.then { |checkout| Baseline.new(checkout, @threads) }
    end

    # @return [Boolean] whether every row ran, with results that agree. A missed target is no failure.
    def run
      peers = installed_peers
      ruby_evaluator = Contender.new("ruby", @threads) if @opponents.include?("ruby")
      contenders = [Contender.new("rust", @threads), @baseline, *peers, ruby_evaluator].compact
      puts setup(peers)
      compared = compare_workloads(contenders)
      compared_files = compare_files(contenders)
      measured = table(Tables::MEASUREMENTS, @measurements) { |measurement, folder| measure(measurement, folder) }
      compared && compared_files && measured
    end

    private

    def compare_workloads(contenders)
      table(Tables::WORKLOADS, @workloads.grep_v(ModelFile)) do |workload, folder|
        entries = Comparison.new(workload, contenders, folder:, rounds: @rounds || workload.rounds).run
        Tables.workload(workload, entries, limit_of(workload))
      end
    end

    def limit_of(workload)
      @limits.computing(workload.useful_flops, "float32") if workload.useful_flops && workload.dtype == :float32
    end

    def compare_files(contenders)
      table(FileTable::COLUMNS, @workloads.grep(ModelFile)) do |workload, folder|
        entries = FileComparison.new(workload, contenders, folder:, rounds: @rounds || workload.rounds).run
        FileTable.new(workload, entries, @limits).lines
      end
    end

    def chosen_opponents
      known = [*Contender::PEERS.keys, "ruby"]
      chosen = ENV["BENCH_PEERS"]&.split(",") || known
      return [] if chosen == ["none"]
      return chosen if chosen.any? && (chosen - known).empty?

      raise Error, "BENCH_PEERS must be none or some of #{known.join(",")}, not #{ENV["BENCH_PEERS"].inspect}."
    end

    def installed_peers
      wanted = @opponents & Contender::PEERS.keys
      return [] if wanted.empty? || @workloads.empty?

      Contender.installed_peers(interpreters, @threads, wanted).tap do |found|
        warn "No peer is installed. Name Python interpreters that have them in BENCH_PYTHON." if found.empty?
      end
    end

    def interpreters
      ENV["BENCH_PYTHON"]&.split(File::PATH_SEPARATOR) ||
        ENV["PATH"].split(File::PATH_SEPARATOR).map { |folder| File.join(folder, "python3") }.select { |path| File.executable?(path) }.first(1)
    end

    def setup(peers)
      processor = File.read("/proc/cpuinfo")[/^model name\s*: (.*)/, 1] if File.exist?("/proc/cpuinfo")
      libraries = peers.map { |peer| "#{peer.name} #{peer.version}" }
      "#{[processor || RUBY_PLATFORM, *("held to AVX2" if Avx2.forced?), "#{@threads} threads", "Ruby #{RUBY_VERSION}", *libraries].join(", ")}."
    end

    def table(columns, rows)
      puts Tables.heading(columns) if rows.any?
      rows.map do |row|
        Dir.mktmpdir("bench") { |folder| puts yield(row, folder) }
        true
      rescue Error => error
        puts Tables.failure(row, columns, error)
        false
      end.all?
    end

    def measure(measurement, folder)
      worker = Worker.ruby(@threads)
      findings = worker.ask(:measure, folder:, file: measurement.definition.file, name: measurement.name, sizes: measurement.sizes)
      findings.map { |finding| Tables.finding(*finding) }
    ensure
      worker&.close
    end
  end
end
